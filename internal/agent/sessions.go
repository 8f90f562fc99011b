package agent

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/leatstream/leat/internal/agent/state"
	"github.com/leatstream/leat/internal/wire"
)

const reviewInterval = 100 * time.Millisecond

var errBehind = wire.TooSlow.Errorf("%v", state.ErrOverflow)

// sessions are a node's open sockets, whose queues share a budget.
type sessions struct {
	budget  int64
	entered wire.Signal

	mu   sync.Mutex
	open map[*session]struct{}
}

func newSessions(budget int64) *sessions {
	return &sessions{budget: budget, entered: wire.NewSignal(), open: map[*session]struct{}{}}
}

func (all *sessions) enter(s *session) (leave func()) {
	all.mu.Lock()
	defer all.mu.Unlock()
	all.open[s] = struct{}{}
	all.entered.Raise()
	return func() {
		all.mu.Lock()
		defer all.mu.Unlock()
		delete(all.open, s)
	}
}

func (all *sessions) list() []*session {
	all.mu.Lock()
	defer all.mu.Unlock()
	return slices.Collect(maps.Keys(all.open))
}

// enforceBudget keeps the queues within the budget until ctx ends. The fold cannot wait for room.
func (all *sessions) enforceBudget(ctx context.Context) {
	for {
		select {
		case <-all.entered:
		case <-ctx.Done():
			return
		}
		for open := true; open && wire.Pause(ctx, reviewInterval); {
			list := all.list()
			open = len(list) > 0
			endFurthestBehind(list, all.budget)
		}
	}
}

func endFurthestBehind(list []*session, budget int64) {
	type backlog struct {
		of    *session
		bytes int
	}
	var backlogs []backlog
	for _, s := range list {
		if bytes := s.queue.Bytes(); bytes > 0 {
			backlogs = append(backlogs, backlog{s, bytes})
		}
	}
	slices.SortFunc(backlogs, func(a, b backlog) int { return cmp.Compare(a.bytes, b.bytes) })
	for _, b := range backlogs {
		if budget -= int64(b.bytes); budget < 0 {
			b.of.end(errBehind)
		}
	}
}
