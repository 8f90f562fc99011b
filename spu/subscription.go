package spu

import (
	"cmp"
	"context"
	"errors"
	"math"

	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/proto"

	"github.com/leatstream/leat/internal/auth"
	"github.com/leatstream/leat/internal/batch"
	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/spu/replica"
)

const (
	// readSize is about the most that one read of the log returns.
	readSize = 512 << 10
	// responseOverhead is charged for the memory that any response takes up in a
	// client's queue, so that credit bounds that too.
	responseOverhead = 256
)

// A subscription sends one partition's committed records to a consumer.
type subscription struct {
	stream *consumeStream
	spec   *leatv1.Subscription
	cancel context.CancelFunc
	credit credit

	replica *replica.Replica
	offset  int64  // the next to send
	horizon *int64 // see leatv1.Position
	begun   bool   // it has read from the log
}

// run returns nil on reaching the offset that the consumer asked to stop at.
func (s *subscription) run(ctx context.Context) (err error) {
	behind := s.stream.spu.catchUp(ctx, s.spec.GetRoute())
	if s.replica, err = s.stream.spu.lookUp(ctx, auth.Read, s.spec.GetRoute(), s.spec.GetPartition()); err != nil {
		return err
	}
	if _, err := s.replica.Progress(); err != nil {
		return err
	}
	if err := s.checkPosition(); err != nil {
		return cmp.Or(behind, err) // the position may be from a later leader
	}

	deliver := s.sendStored
	if len(s.stream.stages) > 0 {
		t := newTransformer(s)
		defer t.close()
		deliver = t.sendTransformed
	}
	for s.offset < s.below() {
		committed, err := awaitCommitted(ctx, s.replica, s.offset+1)
		if err != nil {
			return err
		}
		if err := s.readAndDeliver(ctx, committed, deliver); err != nil {
			return err
		}
	}
	return nil
}

func (s *subscription) below() int64 {
	if s.spec.BelowOffset == nil {
		return math.MaxInt64
	}
	return s.spec.GetBelowOffset()
}

// checkPosition refuses a start that is not in this log. One between the
// committed offset and the log's end is, and waits.
func (s *subscription) checkPosition() error {
	r, log, from := s.replica, s.replica.Log(), s.spec.GetStart()
	hasRead := from != nil && from.LeaderEpoch != nil
	switch offsets, epoch := log.Offsets(), log.EpochBefore(s.offset); {
	case hasRead && s.offset > offsets.Appended:
		return s.noLongerInLog(s.offset - 1)
	case s.offset < offsets.Start || s.offset > offsets.Appended:
		return s.outOfRange()
	case hasRead && epoch >= 0 && epoch != from.GetLeaderEpoch():
		return r.Errorf(wire.Diverged, "the record at offset %d is not the one that was read before", s.offset-1)
	}
	return nil
}

// outOfRange moves a subscription that asked for it to the oldest record, unless it
// has begun. It says so, since the batch there may also hold removed records.
func (s *subscription) outOfRange() error {
	offsets := s.replica.Log().Offsets()
	if s.begun || !s.spec.GetOrOldest() || s.offset >= offsets.Start {
		return s.replica.Errorf(wire.OffsetOutOfRange, "offset %d is outside the range %d to %d", s.offset, offsets.Start, offsets.Appended)
	}
	next := s.positionAt(offsets.Start, s.horizon)
	next.Accumulators = s.spec.GetStart().GetAccumulators()
	return s.send(&leatv1.ConsumeResponse{Next: next}, mem.SliceBuffer(nil))
}

func (s *subscription) readAndDeliver(ctx context.Context, committed int64, deliver func(context.Context, mem.Buffer) error) error {
	// Credit comes first, so that a turn is never kept from others for want of it.
	if err := s.credit.await(ctx); err != nil {
		return err
	}
	if err := s.stream.reading.enter(ctx); err != nil {
		return err
	}
	defer s.stream.reading.leave()

	maxBytes := int(min(s.credit.left(), readSize))
	size := s.replica.Log().ReadSize(s.offset, committed, maxBytes)
	if len(s.stream.stages) > 0 {
		size = max(2*size, readSize) // it is decoded too, and a little may become a lot
	}
	lease, err := s.stream.memory.Take(ctx, size, nil)
	if err != nil {
		return err
	}
	defer lease.Release()

	stored, horizon, err := s.replica.ReadOn(s.horizon, s.offset, committed, maxBytes)
	if errors.Is(err, wire.OffsetOutOfRange) {
		return s.outOfRange()
	}
	if err != nil {
		return err
	}
	if stored == nil {
		return s.noLongerInLog(s.offset)
	}
	s.horizon, s.begun = horizon, true
	return deliver(ctx, stored)
}

func (s *subscription) noLongerInLog(offset int64) error {
	return s.replica.Errorf(wire.Diverged, "offset %d is no longer in the log", offset)
}

// sendStored passes batches on as they lie on disk.
func (s *subscription) sendStored(_ context.Context, stored mem.Buffer) error {
	s.replica.Traffic().Out.Add(replica.Count(stored.ReadOnlyData(), s.offset, s.below()), stored.Len())
	return s.send(&leatv1.ConsumeResponse{Next: s.positionAt(batch.End(stored.ReadOnlyData()), s.horizon)}, stored)
}

func (s *subscription) positionAt(offset int64, horizon *int64) *leatv1.Position {
	offset = min(offset, s.below())
	return &leatv1.Position{Offset: offset, LeaderEpoch: new(s.replica.Log().EpochBefore(offset)), Horizon: horizon}
}

func (s *subscription) send(response *leatv1.ConsumeResponse, batches mem.Buffer) error {
	s.price(response, batches)
	return s.sendPriced(response, batches)
}

// price fills in whose a response is, and how much credit it costs.
func (s *subscription) price(response *leatv1.ConsumeResponse, batches mem.Buffer) {
	response.Subscription = s.spec.GetId()
	response.CostBytes = int64(responseOverhead + proto.Size(response) + batches.Len())
}

// sendPriced charges for a response, and moves on to its position if it has one.
func (s *subscription) sendPriced(response *leatv1.ConsumeResponse, batches mem.Buffer) error {
	s.credit.add(-response.GetCostBytes())
	if next := response.GetNext(); next != nil {
		s.offset, s.horizon = next.GetOffset(), next.Horizon
	}
	return s.stream.send(response, batches)
}
