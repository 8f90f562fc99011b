package main

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/synadia-io/orbit.go/jetstreamext"

	"github.com/leatstream/leat/internal/load"
)

const (
	// An atomic batch ends at whichever of these it reaches first.
	natsMaxBatch      = 20_000
	natsMaxBatchBytes = 8 << 20
	// natsInFlight is what async and fast-batch publishing leave unacknowledged.
	natsInFlight = 4000
	natsTimeout  = time.Minute
)

// inFlight keeps all producers together under 64 MiB, which is plenty to keep a stream busy.
func (b *natsBroker) inFlight() int {
	return max(min(natsInFlight, 64<<20/int(b.size)/max(b.producers, 1), 80_000/max(b.producers, 1)), 1)
}

// A natsPublisher is one of JetStream's ways to publish.
type natsPublisher struct {
	name   string
	atomic bool
	open   func(*natsBroker) (load.Producer, error)
}

var (
	natsRequest     = natsPublisher{name: "publish", open: openNATSRequest}
	natsAsync       = natsPublisher{name: "async publish", open: openNATSAsync}
	natsFastBatch   = natsPublisher{name: "fast batch", open: openNATSFastBatch}
	natsAtomicBatch = natsPublisher{name: "atomic batch", open: openNATSAtomicBatch, atomic: true}
)

// natsConn is a producer's own connection.
type natsConn struct {
	js        jetstream.JetStream
	subjectOf func(key []byte) string
}

func (c natsConn) Close() { c.js.Conn().Close() }

// A natsRequestProducer waits for each acknowledgement in Send.
type natsRequestProducer struct{ natsConn }

func openNATSRequest(b *natsBroker) (load.Producer, error) {
	js, err := b.connect()
	return natsRequestProducer{natsConn{js, b.subjectOf}}, err
}

func (p natsRequestProducer) Send(ctx context.Context, key, value []byte) error {
	_, err := p.js.Publish(ctx, p.subjectOf(key), value)
	return err
}

func (natsRequestProducer) Flush(context.Context) error { return nil }

// A natsAsyncProducer gets an acknowledgement for each record, in the background.
type natsAsyncProducer struct {
	natsConn
	failure atomic.Pointer[error]
}

func openNATSAsync(b *natsBroker) (load.Producer, error) {
	p := &natsAsyncProducer{natsConn: natsConn{subjectOf: b.subjectOf}}
	var err error
	p.js, err = b.connect(
		jetstream.WithPublishAsyncMaxPending(b.inFlight()),
		jetstream.WithPublishAsyncErrHandler(func(_ jetstream.JetStream, _ *nats.Msg, err error) { p.failure.Store(&err) }))
	return p, err
}

func (p *natsAsyncProducer) Send(_ context.Context, key, value []byte) error {
	// Only a retry would look at value again, so there are none.
	_, err := p.js.PublishAsync(p.subjectOf(key), value, jetstream.WithStallWait(natsTimeout), jetstream.WithRetryAttempts(0))
	return err
}

func (p *natsAsyncProducer) Flush(ctx context.Context) error {
	select {
	case <-p.js.PublishAsyncComplete():
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if failure := p.failure.Load(); failure != nil {
		return *failure
	}
	return nil
}

// A natsFastBatchProducer streams records, with an acknowledgement for every few hundred.
type natsFastBatchProducer struct {
	natsConn
	inFlight int
	batch    jetstreamext.FastPublisher // nil until the first record after a flush
}

func openNATSFastBatch(b *natsBroker) (load.Producer, error) {
	js, err := b.connect()
	return &natsFastBatchProducer{natsConn: natsConn{js, b.subjectOf}, inFlight: b.inFlight()}, err
}

func (p *natsFastBatchProducer) Send(_ context.Context, key, value []byte) (err error) {
	const acks = 8 // which makes a flow of 500, the most that the server grants
	if p.batch == nil {
		control := jetstreamext.FastPublishFlowControl{Flow: uint16(max(p.inFlight/acks, 1)), MaxOutstandingAcks: acks, AckTimeout: natsTimeout}
		if p.batch, err = jetstreamext.NewFastPublisher(p.js, control); err != nil {
			return err
		}
	}
	_, err = p.batch.Add(p.subjectOf(key), value)
	return err
}

func (p *natsFastBatchProducer) Flush(ctx context.Context) (err error) {
	if p.batch != nil {
		_, err = p.batch.Close(ctx)
		p.batch = nil
	}
	return err
}

// A natsAtomicBatchProducer commits records in batches. It is the only one whose
// records share a sync.
type natsAtomicBatchProducer struct {
	natsConn
	batchSize int
	batch     jetstreamext.BatchPublisher // nil until the first record after a flush
}

func openNATSAtomicBatch(b *natsBroker) (load.Producer, error) {
	js, err := b.connect()
	// The marker that commits a batch counts against its limit.
	return &natsAtomicBatchProducer{natsConn: natsConn{js, b.subjectOf}, batchSize: min(natsMaxBatch-1, natsMaxBatchBytes/int(b.size))}, err
}

func (p *natsAtomicBatchProducer) Send(ctx context.Context, key, value []byte) (err error) {
	if p.batch == nil {
		if p.batch, err = jetstreamext.NewBatchPublisher(p.js, jetstreamext.BatchFlowControl{AckTimeout: natsTimeout}); err != nil {
			return err
		}
	}
	if err := p.batch.Add(p.subjectOf(key), value); err != nil || p.batch.Size() < p.batchSize {
		return err
	}
	return p.Flush(ctx)
}

func (p *natsAtomicBatchProducer) Flush(ctx context.Context) (err error) {
	if p.batch != nil {
		_, err = p.batch.Close(ctx)
		p.batch = nil
	}
	return err
}
