package agent

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/leatstream/leat/internal/auth"
	"github.com/leatstream/leat/internal/wire"
)

// taps read the topics of the command lanes that have links on this node, once for all links.
type taps struct {
	*server
	mu   sync.Mutex
	open map[string]*tap // by topic
}

// A tap reads with the token of one of its listeners, all of whom have the right.
type tap struct {
	*taps
	topic string
	life  context.Context
	end   context.CancelCauseFunc
	ends  *question[[]int64]
	// placed is closed once the tap will miss no command.
	placed chan struct{}

	// The reader announces each partition from its first offset on, and resumes at the bookmark.
	first    []int64
	bookmark string

	// The lock of taps guards the rest.
	listeners map[*listener]struct{}
	reached   map[int]int64 // by partition: nothing below it is still to be announced
	moved     wire.Broadcast
}

type listener struct {
	tap    *tap
	token  string
	failed func(cause error)
}

func newTaps(s *server) *taps { return &taps{server: s, open: map[string]*tap{}} }

// listen returns once no command from before a moment is still to be announced, and every
// later one will be, or else failed called.
func (all *taps) listen(ctx context.Context, topic string, moment time.Time, failed func(cause error)) (*listener, error) {
	all.mu.Lock()
	t := all.open[topic]
	if t == nil {
		t = &tap{taps: all, topic: topic, listeners: map[*listener]struct{}{}, placed: make(chan struct{}), reached: map[int]int64{}}
		t.ends = newQuestion(t.askForEnds)
		t.life, t.end = context.WithCancelCause(all.Draining)
		all.open[topic] = t
		all.Go(t.run)
	}
	l := &listener{t, auth.Token(ctx), failed}
	t.listeners[l] = struct{}{}
	all.mu.Unlock()

	var failure error // of the tap, which another attempt would not mend
	err := all.persist(ctx, func(ctx context.Context) error {
		err := t.catchUp(ctx, moment)
		if failure = l.err(); failure != nil {
			return nil
		}
		return err
	})
	return l, cmp.Or(err, failure)
}

func (t *tap) catchUp(ctx context.Context, moment time.Time) error {
	if err := await(ctx, t.life, t.placed); err != nil {
		return err
	}
	ends, err := t.ends.after(ctx, moment)
	for partition := 0; partition < len(ends) && err == nil; {
		t.mu.Lock()
		reached, moved := t.reached[partition], t.moved.Next()
		t.mu.Unlock()
		if reached >= ends[partition] {
			partition++
		} else {
			err = await(ctx, t.life, moved)
		}
	}
	return err
}

func (t *tap) askForEnds(ctx context.Context) ([]int64, error) {
	caller, release, err := t.Client(ctx)
	if err != nil {
		return nil, err
	}
	defer release()
	return caller.Admin().EndOffsets(ctx, t.topic)
}

// err is why the tap has ended, if it has.
func (l *listener) err() error {
	if l == nil {
		return nil
	}
	return context.Cause(l.tap.life)
}

func (l *listener) leave() {
	if l == nil {
		return
	}
	t := l.tap
	t.mu.Lock()
	defer t.mu.Unlock()
	if delete(t.listeners, l); len(t.listeners) == 0 {
		t.closeLocked(nil)
	}
}

func (t *tap) closeLocked(cause error) {
	if t.end(cause); t.open[t.topic] == t {
		delete(t.open, t.topic)
	}
}
