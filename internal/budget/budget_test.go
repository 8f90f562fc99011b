package budget_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/leatstream/leat/internal/budget"
	"github.com/leatstream/leat/internal/wire"
)

const mib = 1 << 20

// take returns a channel that gets the lease once it is granted, or nil if ctx ends.
func take(ctx context.Context, b *budget.Budget, bytes int) chan *budget.Lease {
	granted := make(chan *budget.Lease, 1)
	go func() {
		lease, _ := b.Take(ctx, bytes, nil)
		granted <- lease
	}()
	synctest.Wait()
	return granted
}

func TestLargeLeasesWaitInOrderAndHoldUpNoSmallOnes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := budget.New(20*mib, time.Second, 3)
		first := <-take(t.Context(), b, 6*mib)
		leaving, leave := context.WithCancel(t.Context())
		left, huge, fitting := take(leaving, b, 5*mib), take(t.Context(), b, 99*mib), take(t.Context(), b, 3*mib)
		if _, err := b.Take(t.Context(), 3*mib, nil); !errors.Is(err, wire.Busy) {
			t.Errorf("a fourth to wait got %v", err)
		}
		leave()
		if _, ok := b.Try(mib, nil); !ok || <-left != nil || len(huge)+len(fitting) > 0 {
			t.Fatal("a small lease was refused, or a large one went out of turn")
		}
		first.Release()
		first.Release()
		alone := <-huge
		if synctest.Wait(); len(fitting) > 0 {
			t.Fatal("the budget is overdrawn")
		}
		alone.Release()
		<-fitting
	})
}

func TestOnlyStalledHoldersAreDroppedAndOnlyWhenShort(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := budget.New(4*mib, time.Second, 0)
		dropped := make(chan time.Time, 1)
		var stalled budget.Holder
		moving := budget.Holder{Drop: func() { t.Error("a holder that moves was dropped") }}
		lease := b.Charge(mib, &stalled)
		stalled.Drop = func() { dropped <- time.Now(); lease.Release() }
		b.Charge(mib, &moving)
		time.Sleep(time.Hour)
		moving.Moved()
		shortFrom := time.Now()
		if <-take(t.Context(), b, mib); (<-dropped).Before(shortFrom) {
			t.Error("it was dropped while nobody waited")
		}
	})
}

func TestJoinedBuffersBoundTogether(t *testing.T) {
	shared := budget.NewBuffer(10)
	first, second := append(budget.NewBuffer(8), shared...), append(budget.NewBuffer(8), shared...)
	if !first.TryAcquire(6) || first.TryAcquire(3) || second.TryAcquire(5) {
		t.Fatal("a bound was passed")
	}
	if first.Release(6); !second.TryAcquire(99) {
		t.Error("bytes were not given back")
	}
}
