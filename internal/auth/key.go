package auth

import (
	"context"
	"sync"
)

// A key is a token that a node knows, with the calls that have shown it.
type key struct {
	principal Principal

	mu      sync.Mutex
	calls   map[context.Context]context.CancelCauseFunc
	revoked error
}

// admit returns a context that ends if the key is revoked before release.
func (k *key) admit(ctx context.Context) (_ context.Context, release func(), err error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.revoked != nil {
		return nil, nil, k.revoked
	}
	ctx, cancel := context.WithCancelCause(ctx)
	k.calls[ctx] = cancel
	return ctx, func() {
		cancel(nil)
		k.mu.Lock()
		defer k.mu.Unlock()
		delete(k.calls, ctx)
	}, nil
}

// revoke has ended every call when it returns, as the node then confirms the revocation.
// A context.AfterFunc would end them a moment later.
func (k *key) revoke(why error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.revoked = why
	for _, cancel := range k.calls {
		cancel(why)
	}
}
