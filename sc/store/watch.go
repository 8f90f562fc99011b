package store

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"sort"
)

// MaxHistory is how many writes a watcher may fall behind before it has to
// resynchronise.
const MaxHistory = 16 << 10

// A Change brings a watcher up to a view.
type Change struct {
	View View
	// Resync says that what changed is not known: anything in the view may have.
	Resync bool
	// Keys are the resources written or deleted since the last Change, in order.
	Keys []Key
}

// Watch yields the latest view as a Resync, then a Change whenever there is a
// later one, until ctx ends. Nothing queues for a slow watcher: its next Change
// covers several revisions.
func (s *State) Watch(ctx context.Context) iter.Seq[Change] {
	return func(yield func(Change) bool) {
		change := Change{View: s.View(), Resync: true}
		for ok := true; ok && yield(change); {
			change, ok = s.awaitChange(ctx, change.View.revision)
		}
	}
}

func (s *State) awaitChange(ctx context.Context, seen uint64) (Change, bool) {
	for ctx.Err() == nil {
		s.mu.Lock()
		view, history, changed := s.current, s.history, s.changed.Next()
		s.mu.Unlock()
		if view.revision > seen {
			keys, known := history.since(seen)
			return Change{View: view, Resync: !known, Keys: keys}, true
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
	return Change{}, false
}

// A history is the latest writes, oldest first. None is ever overwritten, so a
// copy may be read while the original grows.
type history struct {
	writes    []written
	forgotten uint64 // the last revision of which writes may be missing
}

type written struct {
	key      Key
	revision uint64
}

func (h *history) add(key Key, revision uint64) {
	if len(h.writes) == MaxHistory {
		h.forgotten, h.writes = h.writes[0].revision, h.writes[1:]
	}
	h.writes = append(h.writes, written{key, revision})
}

func (h *history) since(revision uint64) (keys []Key, known bool) {
	if revision < h.forgotten {
		return nil, false
	}
	first := sort.Search(len(h.writes), func(i int) bool { return h.writes[i].revision > revision })
	for _, w := range h.writes[first:] {
		keys = append(keys, w.key)
	}
	slices.SortFunc(keys, func(a, b Key) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name))
	})
	return slices.Compact(keys), true
}
