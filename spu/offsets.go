package spu

import (
	"context"

	"github.com/leatstream/leat/internal/auth"
	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

// ListOffsets says where partitions begin and end.
func (s *SPU) ListOffsets(ctx context.Context, request *leatv1.ListOffsetsRequest) (*leatv1.ListOffsetsResponse, error) {
	if count := len(request.GetPartitions()); count > maxPartitionsPerCall {
		return nil, wire.Invalid.Errorf("a call may ask about %d partitions, not %d", maxPartitionsPerCall, count)
	}
	s.catchUp(ctx, request.GetRoute())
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
	p, err := s.lookUp(ctx, auth.Describe, request.GetRoute(), index)
	if err != nil {
		return nil, err
	}
	end, err := p.end(ctx)
	if err != nil {
		return nil, err
	}
	offsets := &leatv1.PartitionOffsets{Start: p.log.Offsets().Start, End: end, SizeBytes: p.log.Bytes()}
	if request.UnixMs != nil {
		found, err := p.log.OffsetAt(request.GetUnixMs())
		if err != nil {
			return nil, p.explain(err)
		}
		offsets.AtTime = min(found, end)
	}
	return offsets, nil
}
