package node

import (
	"context"
	"errors"
	"strings"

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

// identify is the part of admit that says who is calling, and whether they may.
func (n *Node) identify(ctx context.Context, operation, token string) (_ context.Context, release func(), err error) {
	release = func() {}
	switch {
	case n.keyring == nil:
		return auth.WithPrincipal(ctx, auth.Anyone()), release, nil
	case auth.Needs(operation) == auth.Probe:
		return ctx, release, nil
	case isFromNode(ctx) && token == auth.StateReaderWord:
		ctx = auth.WithPrincipal(ctx, auth.StateReader())
	case isFromNode(ctx):
		ctx = auth.WithPrincipal(ctx, auth.Principal{Name: "a node", Node: true})
	default:
		if ctx, release, err = n.keyring.Admit(ctx, token); err != nil {
			return nil, nil, err
		}
	}
	if err := auth.AuthorizeOperation(ctx, operation); err != nil {
		release()
		return nil, nil, err
	}
	return ctx, release, nil
}

// bearerToken returns the token in an authorization header. A header of another
// form is returned whole, so that its sender is told more than that it is missing.
func bearerToken(header string) string {
	if scheme, token, _ := strings.Cut(header, " "); strings.EqualFold(scheme, "bearer") {
		return strings.TrimSpace(token)
	}
	return header
}

// revocation returns why a call's token has ended the call, or nil.
func revocation(ctx context.Context) error {
	if cause := context.Cause(ctx); errors.Is(cause, wire.Unauthenticated) {
		return cause
	}
	return nil
}
