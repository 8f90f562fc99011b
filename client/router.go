package client

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

const (
	// A stray, which is a partition that no stream has, is tried again after a delay
	// that doubles between these two.
	minRetryDelay = 4 * time.Millisecond
	maxRetryDelay = 256 * time.Millisecond
	// calmAfter is how long a partition must stay with a leader for its trouble to be over.
	calmAfter = time.Second
)

// A carrier is a producer or a consumer, as its router sees it. It may still hear of
// a partition that it has just removed.
type carrier interface {
	// reshape shows the topic's first layout and each later one, before any partition
	// is placed by it. It is the moment to add the partitions that are new.
	reshape(l layout)
	// assign puts a partition on the stream to address, and takes it off any other.
	// Streams that it starts end with ctx.
	assign(ctx context.Context, partition int, address string, route *leatv1.Route)
	// strand takes a partition that has no leader off any stream, and reroutes it.
	strand(partition int, cause error)
}

// A router keeps a carrier's partitions with their leaders. It moves them as soon
// as the metadata says so, and meanwhile retries those that streams hand back.
type router struct {
	client  *Client
	carrier carrier
	watch   *watch
	leave   func()
	// patience, unless zero, is how long a partition may keep straying.
	patience time.Duration
	began    time.Time
	wake     wire.Signal

	mu      sync.Mutex // taken after the carrier's lock
	courses map[int]*course
	strays  map[int]*course
	added   bool // since the router last followed a layout
}

// A course is where a partition is sent, and how it has fared there.
type course struct {
	// These belong to the router's goroutine.
	lead lead
	// route is from when lead was new. A later one would have the leader wait for
	// metadata that does not matter, and that it may be unable to get.
	route *leatv1.Route

	cause         error // of the latest straying
	troubledSince time.Time
	triedAt       time.Time
	delay         time.Duration
	due           time.Duration // of the next try, since the router began
}

// newRouter returns a router that must be run.
func newRouter(c *Client, l layout, partitions []int, carrier carrier, patience time.Duration) *router {
	r := &router{client: c, carrier: carrier, patience: patience, began: time.Now(), wake: wire.NewSignal(), courses: map[int]*course{}, strays: map[int]*course{}}
	r.watch, r.leave = c.watch(l)
	r.add(partitions...)
	return r
}

// add has partitions routed, from when the layout has them.
func (r *router) add(partitions ...int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, partition := range partitions {
		r.courses[partition], r.added = &course{}, true
		r.wake.Raise()
	}
}

// remove forgets a partition that is on no stream.
func (r *router) remove(partition int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.courses, partition)
	delete(r.strays, partition)
}

// reroute takes back a partition that is on no stream.
func (r *router) reroute(partition int, cause error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	c, now := r.courses[partition], time.Now()
	if c == nil {
		return
	}
	if c.cause == nil || now.Sub(c.triedAt) > calmAfter {
		c.troubledSince, c.delay = now, 0
	}
	c.cause, c.triedAt, c.delay = cause, now, min(max(2*c.delay, minRetryDelay), maxRetryDelay)
	// Rounding has partitions that stray together return together, on one stream.
	c.due = (now.Sub(r.began) + c.delay*3/2).Truncate(c.delay)
	r.strays[partition] = c
	r.wake.Raise()
}

// run routes the partitions until ctx ends, the topic is gone or patience runs out.
func (r *router) run(ctx context.Context) error {
	defer r.leave()
	var followed layout
	for {
		news := r.watch.current()
		if news.err != nil {
			return news.err
		}
		changed := news.layout != followed
		if changed {
			followed = news.layout
			r.carrier.reshape(followed)
		}
		r.follow(ctx, followed, r.toFollow(changed))
		due, later, err := r.takeDue()
		if err != nil {
			return err
		}
		for partition, c := range due {
			r.place(ctx, followed, partition, c)
		}
		select {
		case <-news.changed:
		case <-r.wake:
		case <-later:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// toFollow returns the courses if they or the layout have changed.
func (r *router) toFollow(changed bool) map[int]*course {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !changed && !r.added {
		return nil
	}
	r.added = false
	return maps.Clone(r.courses)
}

// follow moves each partition whose leadership has changed, whatever its stream is doing.
func (r *router) follow(ctx context.Context, l layout, courses map[int]*course) {
	route, greeted := l.route(), map[string]bool{}
	for partition, c := range courses {
		if partition >= len(l.GetPartitions()) {
			r.watch.urge()
			continue
		}
		lead := l.lead(partition)
		if c.route != nil && lead == c.lead {
			continue
		}
		if c.route != nil && !greeted[lead.address] {
			greeted[lead.address] = true
			r.client.redial(lead.address)
		}
		c.lead, c.route = lead, route
		r.mu.Lock()
		c.delay, c.triedAt = 0, time.Now()
		if r.strays[partition] == nil {
			c.cause = nil
		}
		delete(r.strays, partition)
		r.mu.Unlock()
		r.place(ctx, l, partition, c)
	}
}

func (r *router) place(ctx context.Context, l layout, partition int, c *course) {
	if address, err := l.leader(partition); err == nil {
		r.carrier.assign(ctx, partition, address, c.route)
	} else {
		r.carrier.strand(partition, err)
	}
}

// takeDue returns the strays to try now, and a timer for the next of the others.
func (r *router) takeDue() (due map[int]*course, later <-chan time.Time, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.strays) == 0 {
		return nil, nil, nil
	}
	r.watch.urge()
	due = map[int]*course{}
	now, soonest := time.Now(), maxRetryDelay
	for partition, c := range r.strays {
		if wait := c.due - now.Sub(r.began); wait > 0 {
			soonest = min(soonest, wait)
			continue
		}
		if r.patience > 0 && now.Sub(c.troubledSince) > r.patience {
			return nil, nil, wire.Unavailable.Errorf("partition %d has been out of reach for %s: %v", partition, r.patience, r.watch.explain(c.cause))
		}
		due[partition], c.triedAt = c, now
		delete(r.strays, partition)
	}
	return due, time.After(soonest), nil
}
