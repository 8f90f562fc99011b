package spu

import (
	"context"
	"errors"
	"io"
	"math"
	"sync"
	"time"

	"github.com/leatstream/leat/internal/auth"
	"github.com/leatstream/leat/internal/batch"
	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

// maxUnanswered is how many of a stream's batches may await their result. A
// batch's bytes are let go once written, so each holds only a hundred bytes or so.
const maxUnanswered = 1 << 15

// maxResentAfterMs fits a time.Duration.
const maxResentAfterMs = math.MaxInt64 / uint64(time.Millisecond)

// Produce appends batches as they arrive, without waiting for earlier ones to be
// committed. When storage falls behind it stops reading, which holds the client back.
func (s *SPU) Produce(stream leatv1.Data_ProduceServer) error {
	ctx, cancel := context.WithCancel(stream.Context())
	results := &outbox{observer: s.cfg.Observer, places: make(limiter, maxUnanswered), failed: map[uint16]uint64{}}
	var sending sync.WaitGroup
	sending.Go(func() {
		defer cancel()
		results.run(ctx, stream)
	})
	defer sending.Wait()

	for {
		request := &leatv1.ProduceRequest{}
		in := &wire.Incoming{Message: request, Pool: s.cfg.Pool}
		err := stream.RecvMsg(in)
		if err == nil {
			err = s.appendAll(ctx, request, in, results)
		}
		in.Release()
		if err != nil {
			results.close() // what was appended is still answered
			if errors.Is(err, io.EOF) {
				return nil
			}
			return err
		}
	}
}

func (s *SPU) appendAll(ctx context.Context, request *leatv1.ProduceRequest, in *wire.Incoming, results *outbox) error {
	batches, arrived := in.Batches, time.Now()
	var total uint64
	for _, entry := range request.GetAppends() {
		total += uint64(entry.GetSizeBytes())
	}
	if total != uint64(len(batches)) {
		return wire.MalformedBatch.Errorf("a request lists %d bytes of batches, and has %d", total, len(batches))
	}

	s.cfg.Cores.NoteWrite()
	_ = s.catchUp(ctx, request.GetRoute()) // a deposed leader can acknowledge nothing
	for _, entry := range request.GetAppends() {
		b := batch.Batch(batches[:entry.GetSizeBytes()])
		batches = batches[len(b):]
		answer, err := results.expect(ctx, entry, arrived)
		if err != nil {
			return err
		}
		r, err := s.lookUp(ctx, auth.Write, request.GetRoute(), entry.GetPartition())
		if err == nil {
			err = s.validate(ctx, r, b, request.GetRoute())
		}
		resentAfter := time.Duration(min(entry.GetResentAfterMs(), maxResentAfterMs)) * time.Millisecond
		if errors.Is(err, wire.Nonconforming) {
			r.Refuse(b, err, resentAfter, answer)
			continue
		}
		if err == nil && results.overtakes(entry) {
			err = r.Errorf(wire.Unavailable, "the batch before this one has failed")
		}
		if err != nil {
			answer(0, err)
			continue
		}
		share := in.Share
		if len(b) < len(in.Batches)/4 {
			share = nil // it would keep far more memory than its own
		}
		err = s.fence.admit(request.GetTaskGeneration(), func() {
			r.Append(ctx, b, share, resentAfter, answer)
		})
		if err != nil {
			answer(0, err)
		}
	}
	return nil
}

// An outbox gathers a produce stream's results as they come, in any order, and
// sends all that it has in each response.
type outbox struct {
	observer Observer
	places   limiter // one for each batch whose result has not been sent

	mu      sync.Mutex
	results []*leatv1.AppendResult
	failed  map[uint16]uint64 // by partition, the highest ID of a batch that has failed
	closed  bool
	changed wire.Broadcast
}

// expect makes room for a batch's result, and returns the function that gives it.
func (o *outbox) expect(ctx context.Context, entry *leatv1.Append, arrived time.Time) (func(baseOffset int64, err error), error) {
	id, partition := entry.GetId(), uint16(entry.GetPartition())
	return func(baseOffset int64, err error) {
		o.observer.Produced(time.Since(arrived), err)
		result := &leatv1.AppendResult{Id: id, Outcome: &leatv1.AppendResult_BaseOffset{BaseOffset: baseOffset}}
		if err != nil {
			result.Outcome = &leatv1.AppendResult_Error{Error: wire.ToProto(err)}
		}
		o.mu.Lock()
		defer o.mu.Unlock()
		if err != nil {
			o.failed[partition] = max(o.failed[partition], id)
		}
		o.results = append(o.results, result)
		o.changed.Wake()
	}, o.places.enter(ctx)
}

// overtakes reports whether a batch must not be stored, because one before it has failed.
func (o *outbox) overtakes(entry *leatv1.Append) bool {
	since := entry.GetUnlessFailedSince()
	if since == 0 {
		return false
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.failed[uint16(entry.GetPartition())] >= since
}

// close says that no more results will be expected.
func (o *outbox) close() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.closed = true
	o.changed.Wake()
}

// run sends results until the last has gone, or the stream has broken.
func (o *outbox) run(ctx context.Context, stream leatv1.Data_ProduceServer) {
	for {
		o.mu.Lock()
		results, closed, changed := o.results, o.closed, o.changed.Next()
		o.results = nil
		o.mu.Unlock()

		if len(results) > 0 && stream.Send(&leatv1.ProduceResponse{Results: results}) != nil {
			return
		}
		for range results {
			o.places.leave()
		}
		if closed && len(o.places) == 0 || await(ctx, changed) != nil {
			return
		}
	}
}
