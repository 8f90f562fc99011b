package nodetest

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/leatstream/leat/internal/wire"
	"github.com/leatstream/leat/storage/simdisk"
)

// Patience is far longer than any short test needs.
const Patience = 90 * time.Second

// A Guard fails a test that meets an error or hangs.
type Guard struct {
	// Ctx ends with the test, or if that hangs.
	Ctx context.Context

	t testing.TB
}

// NewGuard returns a guard that allows the test so much time.
func NewGuard(t testing.TB, patience time.Duration) Guard {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	return Guard{Ctx: ctx, t: t}
}

// Must fails the test if there is an error.
func (g Guard) Must(err error) {
	g.t.Helper()
	if err != nil {
		g.t.Fatal(err)
	}
}

// Until returns once the condition holds.
func (g Guard) Until(what string, condition func() bool) {
	g.t.Helper()
	for backoff := (wire.Backoff{}); !condition(); {
		if !backoff.Wait(g.Ctx) {
			g.t.Fatalf("gave up waiting until %s: %v", what, context.Cause(g.Ctx))
		}
	}
}

func (g Guard) holdSyncs(disk *simdisk.Disk) (held <-chan struct{}, release func()) {
	waiting, released := make(chan struct{}), make(chan struct{})
	announce := sync.OnceFunc(func() { close(waiting) })
	disk.SetFault(func(op simdisk.Op) error {
		if op.Kind == simdisk.Sync {
			announce()
			<-released
		}
		return nil
	})
	release = sync.OnceFunc(func() { close(released) })
	g.t.Cleanup(release)
	return waiting, release
}
