package client

import (
	"context"
	"maps"
	"slices"

	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

// A Checkpoint is a commit that is yet to be made, perhaps by another process. It is a
// protobuf message.
type Checkpoint = leatv1.Checkpoint

// checkpointSequences is where the numbers of checkpoints' commits begin. They are above those
// of the member's own commits, which store only its start and must not undo them.
const checkpointSequences = 1 << 62

// Checkpoint returns, for Client.CommitCheckpoint, the place after the records that the loop is
// done with, which leaves out one that it has in hand or broke at. It needs ManualCommit, and
// takes the place of Commit. Call it on the loop's goroutine.
func (c *Consumer) Checkpoint(ctx context.Context) (*Checkpoint, error) {
	m := c.member
	if m == nil || !m.settings.manual {
		return nil, wire.Invalid.Errorf("only a consumer with a name and ManualCommit has checkpoints")
	}
	if err := m.flushDeadLetters(ctx); err != nil {
		return nil, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.passLocked(false)
	moved := map[*hold]int64{}
	for h, position := range m.passed {
		if position.GetOffset() > h.marked.GetOffset() {
			h.marked, moved[h] = position, position.GetOffset()
		}
	}
	clear(m.passed)
	if len(moved) > 0 {
		m.pending = append(m.pending, moved)
	}
	m.sequence++
	cp := &Checkpoint{Consumer: m.ref, MemberId: m.id, Sequence: checkpointSequences + m.sequence}
	for _, h := range m.holdsLocked(func(h *hold) bool { return h.marked.GetOffset() > h.committed }) {
		cp.Marks = append(cp.Marks, &leatv1.Mark{
			Partition: int32(h.partition), Position: ofChain(h.marked, m.digest), Generation: h.generation, Origin: h.finished.GetOffset(),
		})
	}
	return cp, nil
}

// PendingCheckpoints counts the checkpoints that were not yet committed when PollCheckpoints last
// looked. It leaves out those that moved no position, and those whose partitions are gone.
func (c *Consumer) PendingCheckpoints() int {
	if c.member == nil {
		return 0
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.member.pending)
}

// PollCheckpoints asks the cluster which checkpoints have been committed, and reports whether
// any has ceased to be pending. It may be called on any goroutine.
func (c *Consumer) PollCheckpoints(ctx context.Context) (fewer bool, err error) {
	m := c.member
	if m == nil {
		return false, nil
	}
	m.mu.Lock()
	holds := m.holdsLocked(func(h *hold) bool { return h.marked.GetOffset() > h.committed })
	m.mu.Unlock()
	stored, err := m.describe(ctx, partitionsOf(holds))
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, h := range holds {
		h.committed = max(h.committed, stored[h.partition].GetPosition().GetOffset())
	}
	before := len(m.pending)
	m.pending = slices.DeleteFunc(m.pending, func(moved map[*hold]int64) bool {
		maps.DeleteFunc(moved, func(h *hold, offset int64) bool { return h.stopped || h.committed >= offset })
		return len(moved) == 0
	})
	return len(m.pending) < before, err
}

// ofChain returns a position as it is stored.
func ofChain(p *leatv1.Position, chain uint64) *leatv1.Position {
	return &leatv1.Position{
		Offset: p.GetOffset(), LeaderEpoch: p.LeaderEpoch, Accumulators: p.GetAccumulators(), Horizon: p.Horizon, ReplayFrom: p.ReplayFrom, ChainDigest: chain,
	}
}
