package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/agent/spec"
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
	topic     string
	life      context.Context
	end       context.CancelCauseFunc
	listeners map[*listener]struct{} // under the lock of taps
	// placed is closed once the tap will miss no command. bookmark is then where it has got to.
	placed   chan struct{}
	bookmark string
}

type listener struct {
	tap    *tap
	token  string
	failed func(cause error)
}

func newTaps(s *server) *taps { return &taps{server: s, open: map[string]*tap{}} }

// listen returns once every later command in a topic will be announced, or else failed called.
func (all *taps) listen(ctx context.Context, topic string, failed func(cause error)) (*listener, error) {
	all.mu.Lock()
	t := all.open[topic]
	if t == nil {
		t = &tap{taps: all, topic: topic, listeners: map[*listener]struct{}{}, placed: make(chan struct{})}
		t.life, t.end = context.WithCancelCause(all.Draining)
		all.open[topic] = t
		all.Go(t.run)
	}
	l := &listener{t, auth.Token(ctx), failed}
	t.listeners[l] = struct{}{}
	all.mu.Unlock()

	select {
	case <-t.placed:
	case <-t.life.Done():
	case <-ctx.Done():
	}
	return l, cmp.Or(context.Cause(ctx), context.Cause(t.life))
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

func (t *tap) run() {
	err := t.read()
	for backoff := (wire.Backoff{}); errors.Is(err, wire.Unauthenticated) && backoff.Wait(t.life); {
		err = t.read() // those whose token it was are leaving
	}
	err = fmt.Errorf("cannot read a command lane's topic: %w", err)
	t.mu.Lock()
	t.closeLocked(err)
	listeners := slices.Collect(maps.Keys(t.listeners))
	t.mu.Unlock()
	for _, l := range listeners {
		l.failed(context.Cause(t.life))
	}
}

func (t *tap) read() error {
	owner, release, err := t.Client(auth.WithToken(t.life, t.anyToken()))
	if err != nil {
		return err
	}
	defer release()
	start := client.Bookmarks() // at the end
	if t.bookmark != "" {
		start = client.FromBookmark(t.bookmark)
	}
	consumer, err := owner.Consumer(t.life, t.topic, start)
	if err != nil {
		return err
	}
	defer consumer.Close()
	defer func() { t.bookmark = string(consumer.AppendBookmark(nil)) }()
	if t.bookmark == "" {
		close(t.placed)
	}
	for record, err := range consumer.Records(t.life) {
		if err != nil {
			return err
		}
		t.announce(record)
	}
	return client.ErrClosed
}

func (t *tap) anyToken() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	for l := range t.listeners {
		return l.token
	}
	return ""
}

// announce passes over a record that names another topic's lane, whose writer may have no right to that.
func (t *tap) announce(record client.Record) {
	to, body, ok := commandIn(record)
	if !ok {
		return
	}
	if a, err := t.store.Find(to.node, to.lane); err == nil && a.Lane.Kind == spec.Command && a.Lane.Topic == t.topic {
		t.store.Announce(to.node, to.lane, body.String())
	}
}
