package client

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/leatstream/leat/internal/wire"
)

const (
	// pollWait is how long a node holds a poll that has no news.
	pollWait = time.Second
	// extraPolls go out beside the usual one while partitions stray, so that a hung
	// or cut-off node does not delay the news of their leaders.
	extraPolls = 2
)

// A watch follows a topic's layout for all of a client's producers and consumers.
// It polls the nodes in turn, since one that is cut off never has news.
type watch struct {
	client *Client
	urged  wire.Signal // a token for each extra poll that is wanted

	users int // guarded by the client's watching lock, as is stop
	stop  func()

	mu       sync.Mutex
	news     news
	polled   []string // the nodes that have a poll now
	latest   string   // the node that was given one last
	urgedAt  time.Time
	obstacle error // why the latest check failed
}

// news is what a watch knows.
type news struct {
	layout  layout
	err     error         // why there will be no more
	changed chan struct{} // closed when there is later news
}

// watch returns the watch of l's topic, which runs until all its users have left.
func (c *Client) watch(l layout) (w *watch, leave func()) {
	id := l.GetTopic().GetId()
	c.watching.Lock()
	defer c.watching.Unlock()
	if w = c.watches[id]; w == nil || w.current().err != nil {
		w = &watch{client: c, urged: make(wire.Signal, extraPolls), news: news{layout: l, changed: make(chan struct{})}}
		w.stop = c.spawn(w.run)
		c.watches[id] = w
	}
	w.users++
	w.publish(l, nil)
	return w, func() {
		c.watching.Lock()
		defer c.watching.Unlock()
		if w.users--; w.users == 0 {
			w.stop()
			if c.watches[id] == w {
				delete(c.watches, id)
			}
		}
	}
}

func (w *watch) current() news {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.news
}

// publish passes on a final error, or a layout if it is newer than the present one.
func (w *watch) publish(l layout, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.news.err == nil && (err != nil || l.GetRevision() > w.news.layout.GetRevision()) {
		close(w.news.changed)
		w.news, w.obstacle = news{l, err, make(chan struct{})}, nil
	}
}

// urge says that a partition is waiting for news.
func (w *watch) urge() {
	w.mu.Lock()
	w.urgedAt = time.Now()
	w.mu.Unlock()
	for range extraPolls {
		w.urged.Raise()
	}
}

// explain adds to a partition's trouble why the controllers are no help with it.
func (w *watch) explain(trouble error) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if trouble == nil || w.obstacle == nil {
		return trouble
	}
	return fmt.Errorf("%w; %v", trouble, w.obstacle)
}

func (w *watch) run(ctx context.Context) {
	var extras sync.WaitGroup
	defer extras.Wait()
	extras.Go(func() { w.watchForMismatch(ctx) })
	for range extraPolls {
		extras.Go(func() {
			for backoff := (wire.Backoff{}); ctx.Err() == nil && await(ctx, w.urged) == nil; {
				w.pollNext(ctx, &backoff)
			}
		})
	}
	for backoff := (wire.Backoff{}); ctx.Err() == nil && w.current().err == nil; {
		w.pollNext(ctx, &backoff)
	}
}

// pollNext polls the next node that has no poll, and then rests if that came to
// nothing at once.
func (w *watch) pollNext(ctx context.Context, backoff *wire.Backoff) {
	began, known := time.Now(), w.current().layout
	if address, ok := w.claim(); ok {
		// A node that is overdue may be a hung leader, which is just when there is news.
		overdue := time.AfterFunc(pollWait+pollWait/8, w.urged.Raise)
		w.poll(ctx, address, known)
		overdue.Stop()
		w.release(address)
	}
	if w.current().layout != known || time.Since(began) > pollWait/2 {
		backoff.Reset()
	} else {
		backoff.Wait(ctx)
	}
}

func (w *watch) claim() (address string, ok bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, address := range w.client.nodes.after(w.latest) {
		if w.news.err == nil && !slices.Contains(w.polled, address) {
			w.polled, w.latest = append(w.polled, address), address
			return address, true
		}
	}
	return "", false
}

func (w *watch) release(address string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.polled = slices.DeleteFunc(w.polled, func(polled string) bool { return polled == address })
}

func (w *watch) poll(ctx context.Context, address string, known layout) {
	began := time.Now()
	fresh, err := w.client.awaitLayout(ctx, address, known)
	w.mu.Lock()
	stuck := w.urgedAt.After(began) && time.Since(began) > pollWait/2
	w.mu.Unlock()
	switch {
	case ctx.Err() != nil:
	case err == nil && fresh.GetRevision() > known.GetRevision():
		w.publish(fresh, nil)
	case stuck, err != nil && !wire.Passing(err):
		w.check(ctx, known)
	}
}

// check asks for an answer that cannot be stale. Only that ends a watch, and it
// also tells when there is no quorum, or a new cluster in the old one's place.
func (w *watch) check(ctx context.Context, known layout) {
	fresh, err := w.client.refresh(ctx, firstPatience, known)
	if ctx.Err() != nil || isSilence(err) {
		return
	}
	w.mu.Lock()
	w.obstacle = err
	w.mu.Unlock()
	if !wire.Passing(err) {
		w.publish(fresh, err)
	}
}
