package spu

import (
	"context"
	"time"

	"github.com/leatstream/leat/internal/auth"
	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

// endTimeout bounds a call's wait for its partitions' ends to be committed.
const endTimeout = time.Second

// ListOffsets says where partitions begin and end. An end covers all that was
// acknowledged or read before, in a buffered topic and across leaders too.
func (s *SPU) ListOffsets(ctx context.Context, request *leatv1.ListOffsetsRequest) (*leatv1.ListOffsetsResponse, error) {
	if count := len(request.GetPartitions()); count > maxPartitionsPerCall {
		return nil, wire.Invalid.Errorf("a call may ask about %d partitions, not %d", maxPartitionsPerCall, count)
	}
	if err := s.catchUp(ctx, request.GetRoute()); err != nil {
		return nil, err
	}
	if err := s.fence.settle(request.GetTaskGeneration()); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, endTimeout)
	defer cancel()
	response := &leatv1.ListOffsetsResponse{}
	for _, index := range request.GetPartitions() {
		offsets, err := s.offsets(ctx, request, index)
		if err != nil {
			offsets = &leatv1.PartitionOffsets{Error: wire.ToProto(err)}
		}
		response.Partitions = append(response.Partitions, offsets)
	}
	return response, nil
}

func (s *SPU) offsets(ctx context.Context, request *leatv1.ListOffsetsRequest, index int32) (*leatv1.PartitionOffsets, error) {
	r, err := s.lookUp(ctx, auth.Describe, request.GetRoute(), index)
	if err != nil {
		return nil, err
	}
	progress, err := r.Progress()
	if err != nil {
		return nil, err
	}
	end, err := awaitCommitted(ctx, r, progress.Promised)
	if err != nil && ctx.Err() != nil {
		err = r.Errorf(wire.Unavailable, "its end is not known until every in-sync replica has synced offset %d", progress.Promised-1)
	}
	if err != nil {
		return nil, err
	}
	log := r.Log()
	start := log.Offsets().Start
	end = max(end, start) // Both may have moved on meanwhile.
	offsets := &leatv1.PartitionOffsets{Start: start, End: end, SizeBytes: log.Bytes()}
	if request.UnixMs != nil {
		found, err := log.OffsetAt(request.GetUnixMs())
		if err != nil {
			return nil, r.ExplainRead(err)
		}
		offsets.AtTime = min(found, end)
	}
	return offsets, nil
}
