package replica

import (
	"context"
	"math"

	"google.golang.org/grpc/mem"

	"github.com/leatstream/leat/internal/batch"
	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

// BeginCopy returns the first batches of a copy of the log, which is to reach a goal.
// It is for a caller to whom [Replica.Progress] has answered.
func (r *Replica) BeginCopy(goal, committed int64, maxBytes int) (*leatv1.LogCopy, mem.BufferSlice, error) {
	start := r.log.Offsets().Start
	batches, compaction, err := r.readAsLeader(start, committed, maxBytes)
	if err != nil {
		return nil, nil, err
	}
	base, end, read := start, start, mem.BufferSlice{}
	if batches != nil {
		base, end, read = batch.Batch(batches.ReadOnlyData()).BaseOffset(), batch.End(batches.ReadOnlyData()), append(read, batches)
	}
	copied := &leatv1.LogCopy{
		Start: start, End: end, LeaderEpoch: max(r.log.EpochBefore(end), 0),
		Goal: max(goal, compaction.Reach), Compaction: compactionToProto(compaction),
	}
	return copied, append(mem.BufferSlice{gapsBelow(base, max(r.log.EpochBefore(base), 0))}, read...), nil
}

func gapsBelow(end int64, epoch int32) (gaps mem.SliceBuffer) {
	for base := int64(0); base < end; base += math.MaxInt32 {
		gaps = append(gaps, batch.Empty(base, int32(min(end-base, math.MaxInt32)), epoch)...)
	}
	return gaps
}

// ExtendCopy returns a copy's next batches. Compaction treats it as it does a follower.
// A wire.OffsetOutOfRange says that they have been removed.
func (r *Replica) ExtendCopy(copied *leatv1.LogCopy, committed int64, maxBytes int) (*leatv1.LogCopy, mem.BufferSlice, error) {
	from, own := copied.GetEnd(), compactionFromProto(copied.GetCompaction())
	batches, compaction, err := r.readAsLeader(from, committed, maxBytes)
	if err != nil {
		return nil, nil, err
	}
	switch epoch := r.log.EpochBefore(from); {
	case batches == nil || epoch >= 0 && epoch != copied.GetLeaderEpoch() || batch.Batch(batches.ReadOnlyData()).BaseOffset() != from:
		err = r.Errorf(wire.Diverged, "it has lost records that had been copied")
	case compaction.Overtakes(from, own.Clean):
		err = r.Errorf(wire.Overtaken, "compaction has dropped deletions before they were copied: raise the topic's tombstone-time")
	}
	if err != nil {
		free(batches)
		return nil, nil, err
	}
	end, joined := batch.End(batches.ReadOnlyData()), own.JoinedBy(compaction, from)
	return &leatv1.LogCopy{
		Start: copied.GetStart(), End: end, LeaderEpoch: r.log.EpochBefore(end),
		Goal: max(copied.GetGoal(), joined.Reach), Compaction: compactionToProto(joined),
	}, mem.BufferSlice{batches}, nil
}

// Import appends a copy's batches as they are, if they begin at the log's end, and
// returns the end. Every log of the partition is a prefix of that copy, so I1 holds
// although the batches bear other leaders' epochs.
func (r *Replica) Import(ctx context.Context, batches []byte, compaction *leatv1.Compaction) (end int64, err error) {
	var epoch int32
	allowed := func() error {
		if !r.Topic().GetRestoring() {
			return r.Errorf(wire.Invalid, "it is not being restored")
		}
		if err := r.servingLocked(); err != nil {
			return err
		}
		epoch = r.lead.epoch
		return r.writableLocked()
	}
	appendAll := func() error {
		end = r.log.Offsets().Appended
		if len(batches) < batch.HeaderSize || batch.Batch(batches).BaseOffset() != end {
			return nil
		}
		if err := r.log.Inherit(compactionFromProto(compaction)); err != nil {
			return r.Explain(err)
		}
		end, err = r.appendStamped(ctx, batches, end, epoch-1, 0)
		return r.Explain(err)
	}
	r.write(allowed, appendAll, func(outcome error) { err = outcome })
	return end, err
}
