package spu

import (
	"context"
	"errors"

	"google.golang.org/grpc/mem"

	"github.com/leatstream/leat/internal/auth"
	"github.com/leatstream/leat/internal/limit"
	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/spu/replica"
)

// ExportLog streams a copy of a partition for a backup. It holds up neither retention nor compaction.
func (s *SPU) ExportLog(request *leatv1.ExportLogRequest, stream leatv1.Data_ExportLogServer) error {
	ctx := stream.Context()
	if err := s.admitCopier(ctx, request.GetRoute()); err != nil {
		return err
	}
	r, err := s.lookUp(ctx, auth.Read, request.GetRoute(), request.GetPartition())
	if err != nil {
		return err
	}
	progress, err := r.Progress()
	if err != nil {
		return err
	}
	copied := request.GetCopy()
	if copied.GetGoal() > progress.Promised {
		return r.Errorf(wire.Diverged, "it has lost records that were to be copied")
	}
	goal := progress.Promised
	for copied == nil || copied.GetEnd() < copied.GetGoal() {
		if copied != nil {
			goal = copied.GetGoal()
		}
		if copied, err = exportNext(stream, r, copied, goal); err != nil {
			return err
		}
	}
	return nil
}

// admitCopier checks the caller's right, and waits for the route's metadata: a deposed
// leader would take its own end for the partition's.
func (s *SPU) admitCopier(ctx context.Context, route *leatv1.Route) error {
	if err := auth.Authorize(ctx, auth.Manage, ""); err != nil {
		return err
	}
	return s.catchUp(ctx, route)
}

// exportNext sends the batches that follow a copy, which may be nil. If they have been
// removed it begins again with the same goal, so retention cannot keep it from ending.
func exportNext(stream leatv1.Data_ExportLogServer, r *replica.Replica, copied *leatv1.LogCopy, goal int64) (*leatv1.LogCopy, error) {
	ctx := stream.Context()
	committed, err := awaitCommitted(ctx, r, goal)
	if err != nil {
		return nil, err
	}
	from := max(copied.GetEnd(), r.Log().Offsets().Start)
	lease, err := limit.Sending(ctx).Take(ctx, r.Log().ReadSize(from, committed, readSize), nil)
	if err != nil {
		return nil, err
	}
	defer lease.Release()

	var batches mem.BufferSlice
	response := new(leatv1.ExportLogResponse)
	if copied != nil {
		response.Copy, batches, err = r.ExtendCopy(copied, committed, readSize)
	}
	if copied == nil || errors.Is(err, wire.OffsetOutOfRange) {
		response.Afresh = true
		response.Copy, batches, err = r.BeginCopy(goal, committed, readSize)
	}
	if errors.Is(err, wire.OffsetOutOfRange) {
		return copied, nil // the start has just moved again
	} else if err != nil {
		return nil, err
	}
	return response.GetCopy(), stream.SendMsg(&wire.Outgoing{Message: response, Batches: batches})
}

// ImportLog appends a backup's batches, which are replicated like any others.
func (s *SPU) ImportLog(ctx context.Context, request *leatv1.ImportLogRequest) (*leatv1.ImportLogResponse, error) {
	if err := s.admitCopier(ctx, request.GetRoute()); err != nil {
		return nil, err
	}
	r, err := s.find(ctx, auth.Write, request.GetRoute(), request.GetPartition())
	if err != nil {
		return nil, err
	}
	end, err := r.Import(ctx, request.GetBatches(), request.GetCompaction())
	if err != nil || end < request.GetCommitBelow() {
		return &leatv1.ImportLogResponse{End: end}, err
	}
	if _, err = awaitCommitted(ctx, r, request.GetCommitBelow()); err == nil {
		err = r.Truncate(request.GetStart())
	}
	if err == nil && request.GetAwaitStart() {
		err = awaitTrimmed(ctx, r, request.GetStart())
	}
	return &leatv1.ImportLogResponse{End: end}, err
}
