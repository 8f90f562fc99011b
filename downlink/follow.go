package downlink

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"maps"
	"slices"

	"github.com/leatstream/leat/internal/agent/recon"
)

// snapshot returns the lane's entries in key order, as additions. If there is a backlog, it gets all that follows them.
func (k *link) snapshot(b *backlog) []*change {
	k.client.mu.Lock()
	entries := maps.Clone(k.lane.entries)
	if b != nil {
		k.lane.followers[b] = struct{}{}
	}
	k.client.mu.Unlock()
	type keyed struct {
		key recon.Key
		*change
	}
	sorted := make([]*keyed, 0, len(entries))
	for key, text := range entries {
		parsed, _ := recon.Parse(key) // decoding reports a key that is past a limit
		sorted = append(sorted, &keyed{parsed.Key(), &change{key: key, now: content{text, true}}})
	}
	slices.SortFunc(sorted, func(a, b *keyed) int { return a.key.Compare(b.key) })
	changes := make([]*change, len(sorted))
	for i, entry := range sorted {
		changes[i] = entry.change
	}
	return changes
}

// follow yields what the lane holds and then its changes, each as convert makes it.
func follow[T any](ctx context.Context, k *link, convert func(*change) (T, error)) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		b := newBacklog()
		defer k.unfollow(b)
		drain(ctx, k, k.snapshot(b), b, yield, convert)
	}
}

// drain yields what is held and then what comes to the backlog.
func drain[T any](ctx context.Context, k *link, held []*change, b *backlog, yield func(T, error) bool, convert func(*change) (T, error)) {
	for {
		var c *change
		err := cmp.Or(context.Cause(ctx), context.Cause(k.life))
		if err == nil && len(held) > 0 {
			c, held[0], held = held[0], nil, held[1:]
		} else if err == nil {
			c, err = k.next(ctx, b)
		}
		switch {
		case errors.Is(err, ErrClosed), c != nil && !yield(convert(c)):
			return
		case err != nil:
			yield(*new(T), err)
			return
		}
	}
}

func (k *link) unfollow(b *backlog) {
	k.client.mu.Lock()
	defer k.client.mu.Unlock()
	delete(k.lane.followers, b)
}

// next returns the oldest change. If there is none, it waits until it is worth asking again.
func (k *link) next(ctx context.Context, b *backlog) (*change, error) {
	k.client.mu.Lock()
	c, err := b.take(), k.lane.err
	k.client.mu.Unlock()
	if c != nil {
		return c, nil
	} else if err == nil {
		select {
		case <-b.ready:
		case <-ctx.Done():
		case <-k.life.Done():
		}
	}
	return nil, err
}
