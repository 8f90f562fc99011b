package agent

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/agent/spec"
	"github.com/leatstream/leat/internal/auth"
	"github.com/leatstream/leat/internal/wire"
)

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
	ctx := auth.WithToken(t.life, t.anyToken())
	owner, release, err := t.Client(ctx)
	if err != nil {
		return err
	}
	defer release()
	start := client.Bookmarks() // at the end
	if t.bookmark != "" {
		start = client.FromBookmark(t.bookmark)
	}
	consumer, err := owner.Consumer(ctx, t.topic, start, client.OnProgress(t.reach))
	if err != nil {
		return err
	}
	defer consumer.Close()
	if t.bookmark == "" {
		if err := t.place(ctx); err != nil {
			return err
		}
	}
	defer func() { t.bookmark = string(consumer.AppendBookmark(nil)) }()
	for record, err := range consumer.Records(ctx) {
		if err != nil {
			return err
		}
		if record.Partition >= len(t.first) || record.Offset >= t.first[record.Partition] {
			t.announce(record)
		}
	}
	return client.ErrClosed
}

// place picks first offsets, which cannot be before those of a consumer that is already open.
func (t *tap) place(ctx context.Context) (err error) {
	if t.first, err = t.ends.after(ctx, time.Now()); err != nil {
		return err
	}
	for partition, offset := range t.first {
		t.reach(partition, offset)
	}
	close(t.placed)
	return nil
}

func (t *tap) reach(partition int, next int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.reached[partition] = max(t.reached[partition], next)
	t.moved.Wake()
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
