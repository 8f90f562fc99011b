package auth_test

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/leatstream/leat/internal/auth"
	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

// A controller answers inquiries, and never passes on a change by itself.
type controller struct {
	latest    atomic.Pointer[leatv1.SyncTokensResponse]
	inquiries atomic.Int64
}

func (c *controller) hold(token string, rights *leatv1.Rights) {
	c.latest.Store(&leatv1.SyncTokensResponse{
		Version: c.latest.Load().GetVersion() + 1,
		Tokens:  []*leatv1.Token{{Name: "user", Sha256: auth.HashToken(token), Rights: rights}},
	})
}

func (c *controller) keyring(t testing.TB) *auth.Keyring {
	k := auth.NewKeyring(func(ctx context.Context, req *leatv1.SyncTokensRequest) (*leatv1.SyncTokensResponse, error) {
		if req.GetWait() {
			<-ctx.Done()
			return nil, ctx.Err()
		}
		c.inquiries.Add(1)
		return c.latest.Load(), nil
	})
	if err := k.Sync(t.Context()); err != nil {
		t.Fatal(err)
	}
	var following sync.WaitGroup
	following.Go(func() { k.Follow(t.Context()) })
	t.Cleanup(following.Wait)
	return k
}

func admit(t testing.TB, k *auth.Keyring, token string) context.Context {
	t.Helper()
	ctx, release, err := k.Admit(t.Context(), token)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(release)
	return ctx
}

func TestAFloodOfWrongTokensMakesFewInquiriesAndKeepsNoNewTokenOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, token := new(controller), auth.NewToken()
		k, end := c.keyring(t), time.Now().Add(time.Second)
		var flood sync.WaitGroup
		for range 200 {
			flood.Go(func() {
				for time.Now().Before(end) {
					if _, _, err := k.Admit(t.Context(), auth.NewToken()); !errors.Is(err, wire.Unauthenticated) {
						t.Errorf("a wrong token got %v", err)
					}
				}
			})
		}
		synctest.Wait()
		c.hold(token, nil)
		admit(t, k, token)
		if flood.Wait(); c.inquiries.Load() > 22 {
			t.Errorf("the controller was asked %d times in a second", c.inquiries.Load())
		}
	})
}

func TestATokenThatReturnsWithOtherRightsEndsItsCalls(t *testing.T) {
	c, token := new(controller), auth.NewToken()
	c.hold(token, &leatv1.Rights{Admin: true})
	k := c.keyring(t)
	before := admit(t, k, token)
	c.hold(token, &leatv1.Rights{Monitor: true})
	if err := k.Sync(t.Context()); err != nil {
		t.Fatal(err)
	}
	<-before.Done()
	if err := auth.Authorize(admit(t, k, token), auth.Manage, ""); !errors.Is(err, wire.Denied) {
		t.Errorf("the former admin got %v", err)
	}
}

func FuzzOnlyTheTokenItselfIsAdmitted(f *testing.F) {
	token := "leat_" + auth.HashToken("seed")
	for _, seed := range []string{"", token, token[1:], token + "\n", token[:len(token)-1] + "0", auth.HashToken(token)} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, shown string) {
		c := new(controller)
		c.hold(token, nil)
		_, _, err := c.keyring(t).Admit(t.Context(), shown)
		if (shown == token) != (err == nil) || err != nil && (!errors.Is(err, wire.Unauthenticated) || auth.CheckNotToken(err.Error()) != nil) {
			t.Errorf("%q got %v", shown, err)
		}
	})
}

func BenchmarkAdmit(b *testing.B) {
	c, token := new(controller), auth.NewToken()
	c.hold(token, nil)
	for k := c.keyring(b); b.Loop(); {
		_, release, _ := k.Admit(b.Context(), token)
		release()
	}
}
