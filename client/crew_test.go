package client_test

import (
	"context"
	"errors"
	"sync"
	"testing"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/nodetest"
)

var team = client.Group("team")

// A crew runs members of a group, and notes what they are told and what they process.
type crew struct {
	nodetest.Guard
	t *testing.T

	mu        sync.Mutex
	processed map[[2]int64]int // by partition and offset
}

// A hand is one member. Its fields are guarded by the crew's lock.
type hand struct {
	owns    map[int]bool
	revoked []int
	leave   func()
}

func newCrew(t *testing.T, g nodetest.Guard) *crew {
	return &crew{Guard: g, t: t, processed: map[[2]int64]int{}}
}

func (w *crew) locked(do func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	do()
}

func (w *crew) until(what string, condition func() bool) {
	w.t.Helper()
	w.Until(what, func() (holds bool) {
		w.locked(func() { holds = condition() })
		return holds
	})
}

// join starts a member, which calls work, if there is any, for each record.
func (w *crew) join(c *client.Client, work func(), options ...client.ConsumerOption) *hand {
	h := &hand{owns: map[int]bool{}}
	tell := func(owns bool) func([]int) {
		return func(partitions []int) { w.locked(func() { w.tell(h, partitions, owns) }) }
	}
	consumer, err := c.Consumer(w.Ctx, nodetest.Topic, append(options, team, client.OnAssigned(tell(true)), client.OnRevoked(tell(false)))...)
	w.Must(err)
	ctx, stop := context.WithCancel(w.Ctx)
	var running sync.WaitGroup
	running.Go(func() {
		for record, err := range consumer.Records(ctx) {
			if err == nil {
				w.locked(func() { w.process(h, record) })
			} else if !errors.Is(err, context.Canceled) {
				w.t.Error(err)
			}
			if err == nil && work != nil {
				work()
			}
		}
		if err := consumer.Close(); err != nil && w.Ctx.Err() == nil {
			w.t.Error(err)
		}
	})
	h.leave = func() {
		stop()
		running.Wait()
	}
	w.t.Cleanup(h.leave)
	return h
}

func (w *crew) tell(h *hand, partitions []int, owns bool) {
	for _, partition := range partitions {
		if h.owns[partition] == owns {
			w.t.Errorf("a member was told twice that its owning partition %d is %t", partition, owns)
		}
		if h.owns[partition] = true; !owns {
			delete(h.owns, partition)
			h.revoked = append(h.revoked, partition)
		}
	}
}

func (w *crew) process(h *hand, record client.Record) {
	if !h.owns[record.Partition] {
		w.t.Errorf("a member got a record of partition %d, which it does not own", record.Partition)
	}
	w.processed[[2]int64{int64(record.Partition), record.Offset}]++
}

func (w *crew) awaitProcessed(records int) {
	w.t.Helper()
	w.until("all records are processed", func() bool { return len(w.processed) == records })
}

func (w *crew) wantNoRepeats() {
	w.t.Helper()
	w.locked(func() {
		for record, times := range w.processed {
			if times > 1 {
				w.t.Fatalf("offset %d of partition %d was processed %d times", record[1], record[0], times)
			}
		}
	})
}

func (w *crew) fill(c *client.Client, partitions, each int) {
	for partition := range partitions {
		produceTo(w.Guard, c, partition, numbers(1, each)...)
	}
}
