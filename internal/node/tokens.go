package node

import (
	"context"

	"github.com/leatstream/leat/internal/auth"
	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/sc/link"
)

// openKeyring does nothing on a node without credentials.
func (n *Node) openKeyring() error {
	if n.credentials == nil {
		return nil
	}
	adminHash, err := auth.ReadAdminHash(n.cfg.Credentials)
	n.keyring = auth.NewKeyring(func(ctx context.Context, req *leatv1.SyncTokensRequest) (*leatv1.SyncTokensResponse, error) {
		req.NodeId, req.AdminSha256 = n.ID(), adminHash
		resp, err := leatv1.NewPeerClient(n.link).SyncTokens(ctx, req)
		return resp, wire.FromStatus(ctx, err)
	})
	return err
}

// learnTokens returns once the node knows the cluster's tokens, and keeps up with them.
func (n *Node) learnTokens(ctx context.Context) error {
	if n.keyring == nil {
		return nil
	}
	err := n.await(ctx, func(link.Survey) (string, error) {
		err := n.keyring.Sync(ctx)
		if wire.Passing(err) {
			return "the cluster's tokens: " + err.Error(), nil
		}
		return "", err
	})
	if err == nil {
		n.watchers.Go(func() { n.keyring.Follow(n.running) })
	}
	return err
}
