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
	first := &leatv1.TopicPartitions{TopicId: request.GetRoute().GetTopicId(), Partitions: request.GetPartitions()}
	topics, count := append([]*leatv1.TopicPartitions{first}, request.GetOthers()...), 0
	for _, topic := range topics {
		count += len(topic.GetPartitions())
	}
	if count > maxPartitionsPerCall {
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
	for _, topic := range topics {
		route := &leatv1.Route{TopicId: topic.GetTopicId()}
		for _, index := range topic.GetPartitions() {
			offsets, err := s.offsets(ctx, route, index, request.UnixMs)
			if err != nil {
				offsets = &leatv1.PartitionOffsets{Error: wire.ToProto(err)}
			}
			response.Partitions = append(response.Partitions, offsets)
		}
	}
	return response, nil
}

func (s *SPU) offsets(ctx context.Context, route *leatv1.Route, index int32, unixMilli *int64) (*leatv1.PartitionOffsets, error) {
	r, err := s.lookUp(ctx, auth.Describe, route, index)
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
	if unixMilli != nil {
		found, err := log.OffsetAt(*unixMilli)
		if err != nil {
			return nil, r.ExplainRead(err)
		}
		offsets.AtTime = min(found, end)
	}
	return offsets, nil
}
