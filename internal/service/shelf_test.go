package service

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

type thing struct{ broken, closed atomic.Bool }

func newShelf(t *testing.T) (*shelf[int, *thing], func(key int) (*thing, func())) {
	s := &shelf[int, *thing]{
		open:   func(context.Context, int) (*thing, error) { return new(thing), nil },
		usable: func(v *thing) bool { return !v.broken.Load() },
		close: func(v *thing) {
			if v.closed.Swap(true) {
				t.Error("closed twice")
			}
		},
	}
	return s, func(key int) (*thing, func()) {
		v, release, err := s.borrow(t.Context(), key)
		if err != nil {
			t.Fatal(err)
		}
		return v, release
	}
}

func TestAThingIsSharedUntilItLiesIdle(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, borrow := newShelf(t)
		first, release := borrow(1)
		release()
		second, release := borrow(1)
		time.Sleep(2 * idleTime)
		if second != first || first.closed.Load() {
			t.Fatal("it was not kept while in use")
		}
		release()
		time.Sleep(2 * idleTime)
		if !first.closed.Load() {
			t.Fatal("it outlived its idle time")
		}
	})
}

func TestABrokenThingIsReplacedAndClosedByItsLastUser(t *testing.T) {
	s, borrow := newShelf(t)
	first, releaseFirst := borrow(1)
	first.broken.Store(true)
	second, releaseSecond := borrow(1)
	if second == first || first.closed.Load() {
		t.Fatal("it was lent again, or closed while in use")
	}
	releaseFirst()
	releaseSecond()
	if !first.closed.Load() || second.closed.Load() {
		t.Fatal("only the broken one should be closed")
	}
	s.clear()
	if !second.closed.Load() {
		t.Fatal("clear left it open")
	}
}

func TestBorrowersWhoComeTogetherOpenOneThing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, borrow := newShelf(t)
		defer s.clear()
		var opened atomic.Int64
		s.open = func(ctx context.Context, _ int) (*thing, error) {
			time.Sleep(time.Second)
			if ctx.Err() != nil {
				return nil, ctx.Err()
			}
			opened.Add(1)
			return new(thing), nil
		}
		gone, cancel := context.WithCancel(t.Context())
		var borrowers sync.WaitGroup
		borrowers.Go(func() { _, _, _ = s.borrow(gone, 1) }) // whose failure is its own
		synctest.Wait()
		cancel()
		for range 10 {
			borrowers.Go(func() {
				_, release := borrow(1)
				release()
			})
		}
		if borrowers.Wait(); opened.Load() != 1 {
			t.Fatalf("%d were opened", opened.Load())
		}
	})
}

func TestAFullShelfKeepsNoMore(t *testing.T) {
	s, borrow := newShelf(t)
	defer s.clear()
	for key := range maxKept + 1 {
		v, release := borrow(key)
		release()
		if v.closed.Load() != (key == maxKept) {
			t.Fatalf("thing %d: closed is %t", key, v.closed.Load())
		}
	}
}
