package client

import (
	"context"
	"sync"
	"time"

	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

const (
	// calmAfter is how long without a stray partition resets a router's backoff.
	calmAfter = time.Second
	// lookupTimeout moves a router on from a node that accepts calls and says nothing.
	lookupTimeout = 2 * time.Second
)

// A router finds leaders for a producer's or a consumer's partitions. Each
// partition is either with the router, as a stray, or with one leader's stream.
type router struct {
	client *Client
	layout layout
	// assign hands a partition to its leader. Streams that it starts end with ctx.
	assign func(ctx context.Context, partition int, address string, route *leatv1.Route)
	// patience, unless zero, is how long partitions may keep straying.
	patience time.Duration

	wake   signal
	mu     sync.Mutex
	strays []int
	cause  error // of the latest
}

// reroute takes a partition back from a stream that can no longer serve it.
func (r *router) reroute(partition int, cause error) {
	r.mu.Lock()
	r.strays, r.cause = append(r.strays, partition), cause
	r.mu.Unlock()
	r.wake.raise()
}

// run routes the partitions, and then each stray, until ctx ends or the topic is gone.
func (r *router) run(ctx context.Context, partitions []int) error {
	r.place(ctx, partitions)
	var backoff wire.Backoff
	troubledSince := time.Now()
	for {
		idleSince := time.Now()
		if err := r.wake.wait(ctx); err != nil {
			return err
		}
		if time.Since(idleSince) > calmAfter {
			backoff.Reset()
			troubledSince = time.Now()
		}
		if err := r.lookUp(ctx, &backoff, troubledSince); err != nil {
			return err
		}
		r.mu.Lock()
		strays := r.strays
		r.strays = nil
		r.mu.Unlock()
		r.place(ctx, strays)
	}
}

func (r *router) place(ctx context.Context, partitions []int) {
	route := r.layout.route()
	for _, partition := range partitions {
		if address, err := r.layout.leader(partition); err == nil {
			r.assign(ctx, partition, address, route)
		} else {
			r.reroute(partition, err)
		}
	}
}

// lookUp refreshes the layout, however many attempts that takes within the patience.
func (r *router) lookUp(ctx context.Context, backoff *wire.Backoff, troubledSince time.Time) error {
	r.mu.Lock()
	trouble := wire.Unavailable.Errorf("%v", r.cause)
	r.mu.Unlock()
	for backoff.Wait(ctx) {
		if r.patience > 0 && time.Since(troubledSince) > r.patience {
			return trouble
		}
		attempt, cancel := context.WithTimeout(ctx, lookupTimeout)
		fresh, err := r.client.refresh(attempt, r.layout)
		cancel()
		if err == nil {
			r.layout = fresh
		}
		if !wire.Passing(err) && !isDeadline(err) {
			return err
		}
		trouble = r.client.unreachable()
	}
	return context.Cause(ctx)
}
