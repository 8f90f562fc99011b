package sc

import (
	"context"
	"time"

	"github.com/leatstream/leat/internal/auth"
	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/sc/policy"
	"github.com/leatstream/leat/sc/store"
)

func (a admin) CreateToken(ctx context.Context, req *leatv1.CreateTokenRequest) (*leatv1.CreateTokenResponse, error) {
	if caller, _ := auth.Caller(ctx); caller.Unchecked {
		return nil, wire.Invalid.Errorf("this cluster is open to all and ignores tokens: " +
			"make credentials with `leat cluster init`, and start its nodes with --credentials")
	}
	create := func(txn *store.Txn, req *leatv1.CreateTokenRequest) error {
		return policy.CreateToken(txn, req, time.Now().UnixMilli())
	}
	if err := manage(ctx, a.Controller, create, req); err != nil {
		return nil, err
	}
	a.awaitKeyrings(ctx)
	return new(leatv1.CreateTokenResponse), nil
}

func (a admin) ListTokens(ctx context.Context, _ *leatv1.ListTokensRequest) (*leatv1.ListTokensResponse, error) {
	view, err := a.read(ctx, auth.Manage)
	if err != nil {
		return nil, err
	}
	tokens := policy.Tokens(view)
	for _, token := range tokens {
		token.Sha256 = ""
	}
	return &leatv1.ListTokensResponse{Tokens: tokens}, nil
}

func (a admin) RevokeToken(ctx context.Context, req *leatv1.RevokeTokenRequest) (*leatv1.RevokeTokenResponse, error) {
	if err := manage(ctx, a.Controller, policy.RevokeToken, req); err != nil {
		return nil, err
	}
	a.awaitKeyrings(ctx)
	return new(leatv1.RevokeTokenResponse), nil
}

func (p peer) SyncTokens(ctx context.Context, req *leatv1.SyncTokensRequest) (*leatv1.SyncTokensResponse, error) {
	view, err := p.read(ctx, auth.Peer)
	if err != nil {
		return nil, err
	}
	p.keyrings.note(req.GetNodeId(), req.GetVersion())
	if hash := req.GetAdminSha256(); hash != "" && !policy.Adopted(view, hash) {
		if err := p.commit(ctx, func(txn *store.Txn) { policy.AdoptAdmin(txn, hash, time.Now().UnixMilli()) }); err != nil {
			return nil, err
		}
	}
	if req.GetWait() {
		if err := p.awaitVersion(ctx, policy.TokensVersion, req.GetVersion()); err != nil {
			return nil, err
		}
	}
	view = p.store.View()
	resp := &leatv1.SyncTokensResponse{Version: policy.TokensVersion(view)}
	if resp.GetVersion() != req.GetVersion() {
		resp.Tokens = append(policy.Tokens(view), policy.TaskTokens(view)...)
	}
	return resp, nil
}

// awaitKeyrings gives the nodes that are online a lease's time to learn of a change to
// the tokens. One that misses it is out of touch, and learns when it is back.
func (c *Controller) awaitKeyrings(ctx context.Context) {
	if caller, _ := auth.Caller(ctx); caller.Unchecked {
		return // an open cluster's nodes keep none
	}
	c.keyrings.await(ctx, policy.TokensVersion(c.store.View()), c.online)
}
