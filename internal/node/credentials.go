package node

import (
	"context"
	"crypto/tls"
	"time"

	grpccredentials "google.golang.org/grpc/credentials"
	"google.golang.org/grpc/peer"

	"github.com/leatstream/leat/internal/credentials"
	"github.com/leatstream/leat/internal/wire"
)

const (
	// reloadInterval is polled, which unlike file events also sees a swapped symlink.
	reloadInterval = 2 * time.Second
	expiryNotice   = 30 * 24 * time.Hour
	noticeInterval = 24 * time.Hour
)

// tlsConfigs are all nil on a node without credentials.
type tlsConfigs struct{ grpc, http, asNode, asClient *tls.Config }

func (n *Node) openCredentials() (err error) {
	if n.cfg.Credentials == "" {
		return nil
	}
	if n.credentials, err = credentials.Open(n.cfg.Credentials); err != nil {
		return err
	}
	f := n.credentials
	n.tls = tlsConfigs{grpc: f.ForGRPC(), http: f.ForHTTP(), asNode: f.AsNode(), asClient: f.ToNodes()}
	return nil
}

// watchCredentials logs, from now on, what is amiss with the node's own or its peers'.
func (n *Node) watchCredentials() {
	n.watchers.Go(n.explainSilentPeers)
	if n.credentials != nil {
		n.warnOfUncoveredAddresses()
		n.watchers.Go(n.tendCredentials)
	}
}

// tendCredentials takes up changed files, and warns daily of an expiry that is near.
func (n *Node) tendCredentials() {
	var noticed time.Time
	var trouble string // said once, while it lasts
	for log := n.cfg.Logger; ; {
		if c := n.credentials.FirstToExpire(); time.Until(c.NotAfter) < expiryNotice && time.Since(noticed) > noticeInterval {
			state := "is about to expire"
			if time.Now().After(c.NotAfter) {
				state = "has expired"
			}
			log.Warn("a certificate "+state+"; renew it", "subject", c.Subject.String(), "expires", c.NotAfter, "dir", n.credentials.Dir())
			noticed = time.Now()
		}
		if !wire.Pause(n.running, reloadInterval) {
			return
		}
		changed, err := n.credentials.Reload()
		switch {
		case err == nil:
			trouble = ""
		case err.Error() != trouble:
			trouble = err.Error()
			log.Warn("keeping the former credentials", "error", err)
		}
		if changed {
			log.Info("reloaded the credentials", "expires", n.credentials.FirstToExpire().NotAfter)
			n.warnOfUncoveredAddresses()
			noticed = time.Time{}
		}
	}
}

// isFromNode reports whether a gRPC call came with a node's certificate.
func isFromNode(ctx context.Context) bool {
	caller, ok := peer.FromContext(ctx)
	if !ok {
		return false
	}
	info, ok := caller.AuthInfo.(grpccredentials.TLSInfo)
	return ok && credentials.IsNode(info.State)
}
