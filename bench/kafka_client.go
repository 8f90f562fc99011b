package main

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/leatstream/leat/internal/load"
)

// buffered is how many records a producer may hold: enough batches to keep a partition busy, and
// few enough to stay in the CPU's cache. Like leat's, it stops growing at 64 MiB.
func (b *kafkaBroker) buffered(batchBytes int) int {
	batches := 16 * b.partitionCount()
	if b.producers > 0 {
		batches = 2
	}
	return min(batches*batchBytes, 64<<20) / int(b.size)
}

// A kafkaProducer is idempotent, and waits for all in-sync replicas, as by default.
// It reuses its records, so that the garbage collector does not set its rate.
type kafkaProducer struct {
	client  *kgo.Client
	records sync.Pool
	failure atomic.Pointer[error]
	settle  func(*kgo.Record, error)
}

func (b *kafkaBroker) Producer(ctx context.Context) (load.Producer, error) {
	compression := kgo.NoCompression()
	if b.zstd {
		compression = kgo.ZstdCompression()
	}
	batchBytes := max(b.batching.bytes, 2*int32(b.size))
	client, err := b.connect(kgo.DefaultProduceTopic(b.topic), kgo.ProducerBatchCompression(compression), kgo.StreamingCompression(),
		kgo.ProducerBatchMaxBytes(batchBytes), kgo.ProducerLinger(b.batching.linger), kgo.MaxBufferedRecords(b.buffered(int(batchBytes))))
	if err != nil {
		return nil, err
	}
	p := &kafkaProducer{client: client, records: sync.Pool{New: func() any { return new(kgo.Record) }}}
	p.settle = func(r *kgo.Record, err error) {
		if err != nil {
			p.failure.Store(new(err))
		}
		p.records.Put(r)
	}
	if _, _, err := client.ProducerID(ctx); err != nil { // off the clock
		client.Close()
		return nil, err
	}
	return p, nil
}

func (p *kafkaProducer) Send(ctx context.Context, key, value []byte) error {
	r := p.records.Get().(*kgo.Record)
	*r = kgo.Record{Key: append(r.Key[:0], key...), Value: append(r.Value[:0], value...)}
	p.client.Produce(ctx, r, p.settle)
	return nil
}

func (p *kafkaProducer) Flush(ctx context.Context) error {
	err := p.client.Flush(ctx)
	if failure := p.failure.Load(); failure != nil {
		return *failure
	}
	return err
}

func (p *kafkaProducer) Close() { p.client.Close() }

func (b *kafkaBroker) Consume(ctx context.Context, each func(value []byte) error) error {
	return consumeStored(ctx, b, each)
}

func (b *kafkaBroker) follow(ctx context.Context, each func(value []byte) error) (err error) {
	client, err := b.connect(kgo.ConsumeTopics(b.topic), kgo.FetchMaxPartitionBytes(4<<20), kgo.FetchMaxBytes(16<<20), kgo.WithPools(new(kafkaPools)))
	if err != nil {
		return err
	}
	defer client.Close()
	for err == nil {
		fetches := client.PollFetches(ctx)
		err = fetches.Err()
		fetches.EachRecord(func(r *kgo.Record) {
			if err == nil {
				err = each(r.Value)
			}
			r.Recycle()
		})
	}
	return err
}

// kafkaPools is a kgo.PoolRecords and a kgo.PoolDecompressBytes.
type kafkaPools struct{ records, expanded sync.Pool }

func (k *kafkaPools) GetRecords(n int) []kgo.Record {
	if kept, ok := k.records.Get().(*[]kgo.Record); ok && cap(*kept) >= n {
		return (*kept)[:0]
	}
	return make([]kgo.Record, 0, n+n/8)
}

func (k *kafkaPools) PutRecords(records []kgo.Record) { k.records.Put(&records) }

func (k *kafkaPools) GetDecompressBytes([]byte, kgo.CompressionCodecType) []byte {
	if kept, ok := k.expanded.Get().(*[]byte); ok {
		return *kept
	}
	return nil // the client makes one
}

func (k *kafkaPools) PutDecompressBytes(expanded []byte) { k.expanded.Put(&expanded) }
