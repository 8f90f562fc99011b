package client

import (
	"context"
	"time"

	"google.golang.org/grpc"

	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

// A produceStream carries a producer's batches for all the partitions that one
// node leads. Its fields are guarded by the producer's lock.
type produceStream struct {
	owner *Producer
	wake  wire.Signal
	close func()

	queues   int // how many are on it; it is closed with the last
	route    *leatv1.Route
	ready    []*queue
	lastID   uint64
	inFlight map[uint64]attempt
}

// An attempt is one sending of a batch.
type attempt struct {
	queue *queue
	batch *pendingBatch
}

func (p *Producer) assign(ctx context.Context, partition int, address string, route *leatv1.Route) {
	p.mu.Lock()
	defer p.mu.Unlock()
	s, ok := p.leaders[address]
	if !ok {
		s = p.startStream(ctx, address)
	}
	s.route = later(s.route, later(route, p.rules.route))
	if q := p.queues[partition]; q.stream != s {
		q.leaveStream()
		q.stream = s
		s.queues++
		q.offer()
	}
}

func (p *Producer) strand(partition int, cause error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.queues[partition].recover(cause)
}

func (p *Producer) startStream(ctx context.Context, address string) *produceStream {
	ctx, cancel := context.WithCancel(ctx)
	s := &produceStream{owner: p, wake: wire.NewSignal(), inFlight: map[uint64]attempt{}}
	s.close = func() {
		cancel()
		delete(p.leaders, address)
	}
	p.leaders[address] = s
	p.streams.Go(func() { s.lost(p.client.converse(ctx, address, s)) })
	return s
}

// lost has the partitions of a stream that has ended find their leader again.
func (s *produceStream) lost(cause error) {
	p := s.owner
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, q := range p.queues {
		if q.stream == s {
			q.recover(cause)
		}
	}
}

func (s *produceStream) open(ctx context.Context, data leatv1.DataClient) (grpc.ClientStream, error) {
	return data.Produce(ctx)
}

func (s *produceStream) send(ctx context.Context, stream grpc.ClientStream) error {
	for {
		if err := await(ctx, s.wake); err != nil {
			return err
		}
		for request, payloads := s.gather(); len(payloads) > 0; request, payloads = s.gather() {
			out := &wire.Outgoing{Message: request}
			for i, payload := range payloads {
				size := payload.seal()
				request.Appends[i].SizeBytes = uint32(size)
				out.Batches = append(out.Batches, payload.buffer.Slice(0, size))
				payload.buffer.Free()
			}
			if err := stream.SendMsg(out); err != nil {
				return err
			}
		}
	}
}

// gather takes about one full batch's worth of bytes from the ready queues, in
// turn, and a reference to each payload.
func (s *produceStream) gather() (*leatv1.ProduceRequest, []*payload) {
	s.owner.mu.Lock()
	defer s.owner.mu.Unlock()
	request := &leatv1.ProduceRequest{Route: s.route, TaskGeneration: s.owner.client.task.generation}
	var payloads []*payload
	for size := 0; size < maxBatchSize/2 && len(s.ready) > 0; {
		q := s.ready[0]
		s.ready = s.ready[1:]
		if q.stream != s {
			continue
		}
		if q.listed = false; !q.sendable() {
			continue
		}
		b := q.takeNext()
		q.offer()

		s.lastID++
		b.attemptID, s.inFlight[s.lastID] = s.lastID, attempt{q, b}
		entry := &leatv1.Append{Id: s.lastID, Partition: int32(q.partition)}
		if b.maybeStored || b.rising != nil {
			entry.ResentAfterMs = uint64(max(time.Since(b.firstSent), 0).Milliseconds()) + 1
		}
		if b.rising != nil && q.sent > 1 {
			entry.UnlessFailedSince = q.batches[0].attemptID
		}
		request.Appends = append(request.Appends, entry)
		b.payload.buffer.Ref()
		payloads = append(payloads, b.payload)
		size += b.payload.buffer.Len()
	}
	return request, payloads
}

func (s *produceStream) receive(stream grpc.ClientStream) error {
	for {
		var response leatv1.ProduceResponse
		if err := stream.RecvMsg(&response); err != nil {
			return err
		}
		s.owner.mu.Lock()
		for _, result := range response.GetResults() {
			if a, ok := s.inFlight[result.GetId()]; ok {
				delete(s.inFlight, result.GetId())
				a.queue.answered(a.batch, result)
			}
		}
		s.owner.mu.Unlock()
	}
}
