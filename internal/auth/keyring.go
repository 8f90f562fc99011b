package auth

import (
	"context"
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

const (
	// inquiryInterval is the least time between two inquiries about unknown tokens,
	// however many calls show one.
	inquiryInterval = 50 * time.Millisecond
	inquiryTimeout  = time.Second
)

var (
	errNoToken   = wire.Unauthenticated.Errorf("this cluster needs a token: an admin makes one with `leat token create`")
	errMalformed = wire.Unauthenticated.Errorf("the token is not one of leat's, which have %d characters: check that it was copied whole", len(tokenPrefix)+2*secretBytes)
	errUnknown   = wire.Unauthenticated.Errorf("the token is wrong or has been revoked: ask an admin for a new one")
	errNotLearnt = wire.Unavailable.Errorf("this node cannot check tokens until it has started, which takes a quorum of the controllers")
	errInDoubt   = wire.Unavailable.Errorf("this node does not know the token, and cannot reach a quorum of the controllers to ask whether it is new")
)

// A Source asks the controller that leads for the cluster's tokens.
type Source func(context.Context, *leatv1.SyncTokensRequest) (*leatv1.SyncTokensResponse, error)

// A Keyring is a node's copy of the cluster's tokens.
type Keyring struct {
	source Source
	known  atomic.Pointer[keys] // nil until they have been learnt
	doubt  wire.Signal

	mu   sync.Mutex // also held to replace known
	next *inquiry
}

type keys struct {
	version uint64
	byHash  map[string]*key
}

// An inquiry is one question to the controller, shared by the calls that came before it.
type inquiry struct {
	done     chan struct{}
	answered bool
}

// NewKeyring returns a keyring that admits nobody before Sync.
func NewKeyring(source Source) *Keyring {
	return &Keyring{source: source, doubt: wire.NewSignal(), next: &inquiry{done: make(chan struct{})}}
}

// Admit returns a context that has the token's principal, and that ends with a
// wire.Unauthenticated as its cause if the token is revoked before release.
func (k *Keyring) Admit(ctx context.Context, token string) (_ context.Context, release func(), err error) {
	key, err := k.find(ctx, token)
	if err != nil {
		return nil, nil, err
	}
	return key.admit(WithToken(WithPrincipal(ctx, key.principal), token))
}

func (k *Keyring) find(ctx context.Context, token string) (*key, error) {
	switch {
	case token == "":
		return nil, errNoToken
	case !isToken(token):
		return nil, errMalformed
	case k.known.Load() == nil:
		return nil, errNotLearnt
	}
	hash := HashToken(token)
	if key, ok := k.known.Load().byHash[hash]; ok {
		return key, nil
	}
	// It may be newer than the copy, and a client does not try again once it is refused.
	answered := k.awaitInquiry(ctx)
	if key, ok := k.known.Load().byHash[hash]; ok {
		return key, nil
	} else if !answered {
		return nil, errInDoubt
	}
	return nil, errUnknown
}

func (k *Keyring) awaitInquiry(ctx context.Context) (answered bool) {
	k.mu.Lock()
	next := k.next
	k.mu.Unlock()
	k.doubt.Raise()
	select {
	case <-next.done:
		return next.answered
	case <-ctx.Done():
		return false
	}
}

// Sync brings the copy up to date.
func (k *Keyring) Sync(ctx context.Context) error { return k.sync(ctx, false) }

// Follow keeps the copy up to date until ctx ends.
func (k *Keyring) Follow(ctx context.Context) {
	var inquiring sync.WaitGroup
	defer inquiring.Wait()
	inquiring.Go(func() { k.inquire(ctx) })
	for backoff := (wire.Backoff{}); ctx.Err() == nil; {
		if k.sync(ctx, true) == nil {
			backoff.Reset()
		} else {
			backoff.Wait(ctx)
		}
	}
}

func (k *Keyring) inquire(ctx context.Context) {
	for {
		select {
		case <-k.doubt:
		case <-ctx.Done():
			return
		}
		k.mu.Lock()
		current := k.next
		k.next = &inquiry{done: make(chan struct{})}
		k.mu.Unlock()

		attempt, cancel := context.WithTimeout(ctx, inquiryTimeout)
		current.answered = k.Sync(attempt) == nil
		cancel()
		close(current.done)
		wire.Pause(ctx, inquiryInterval)
	}
}

func (k *Keyring) sync(ctx context.Context, wait bool) error {
	request := &leatv1.SyncTokensRequest{Wait: wait}
	if known := k.known.Load(); known != nil {
		request.Version = known.version
	}
	response, err := k.source(ctx, request)
	if err == nil {
		k.learn(response)
	}
	return err
}

func (k *Keyring) learn(response *leatv1.SyncTokensResponse) {
	k.mu.Lock()
	defer k.mu.Unlock()
	var former map[string]*key
	if known := k.known.Load(); known != nil {
		if known.version >= response.GetVersion() {
			return
		}
		former = known.byHash
	}
	latest := make(map[string]*key, len(response.GetTokens()))
	for _, token := range response.GetTokens() {
		principal, held := principalOf(token), former[token.GetSha256()]
		if held == nil || !reflect.DeepEqual(held.principal, principal) { // a hash can return with other rights
			held = &key{principal: principal, calls: map[context.Context]context.CancelCauseFunc{}}
		}
		latest[token.GetSha256()] = held
	}
	k.known.Store(&keys{response.GetVersion(), latest})
	for hash, held := range former {
		if latest[hash] != held {
			held.revoke(wire.Unauthenticated.Errorf("token %q has been revoked: ask an admin for a new one", held.principal.Name))
		}
	}
}

func principalOf(token *leatv1.Token) Principal {
	rights := token.GetRights()
	return Principal{Name: token.GetName(), Admin: rights.GetAdmin(), Monitor: rights.GetMonitor(), Task: token.GetOfTask(), Read: rights.GetRead(), Write: rights.GetWrite()}
}
