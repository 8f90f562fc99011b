package sc

import (
	"maps"
	"math/rand/v2"
	"sync"

	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

// A board has what nodes have reported of their tasks in one spell. It is in memory only.
type board struct {
	// listener tells a node that it has a new board to fill.
	listener uint64

	mu      sync.Mutex
	notices map[uint64]*notice // by task ID
	changed wire.Broadcast
}

type notice struct {
	generation uint64
	status     *leatv1.TaskStatus
	log        wire.Tail
}

func newBoard() *board { return &board{listener: rand.Uint64() | 1, notices: map[uint64]*notice{}} }

func (b *board) post(report *leatv1.TaskReport) {
	b.mu.Lock()
	defer b.mu.Unlock()
	n := b.notices[report.GetId()]
	if n == nil {
		n = new(notice)
		b.notices[report.GetId()] = n
	}
	if report.GetGeneration() >= n.generation {
		n.generation, n.status = report.GetGeneration(), report.GetStatus()
	}
	for _, line := range report.GetLines() {
		n.log.Add(line)
	}
	b.changed.Wake()
}

func (b *board) status(id, generation uint64) *leatv1.TaskStatus {
	b.mu.Lock()
	defer b.mu.Unlock()
	if n := b.notices[id]; n != nil && n.generation == generation {
		return n.status
	}
	return nil
}

func (b *board) lines(id uint64, req *leatv1.ListTaskLinesRequest) (lines []*leatv1.TaskLine, changed <-chan struct{}) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if n := b.notices[id]; n != nil {
		lines = n.log.After(req.GetAfterGeneration(), req.GetAfterNumber())
	}
	return lines, b.changed.Next()
}

// prune asks which tasks exist under the lock, so that it drops no newer one's notice.
func (b *board) prune(existing func() map[uint64]bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	exists := existing()
	maps.DeleteFunc(b.notices, func(id uint64, _ *notice) bool { return !exists[id] })
}
