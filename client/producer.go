package client

import (
	"cmp"
	"context"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/leatstream/leat/internal/batch"
	"github.com/leatstream/leat/internal/budget"
)

// The default buffer grows with the partitions, since each fills batches of its
// own. More than they need would only push the batches out of the CPU's cache.
const (
	bufferPerPartition = 8 << 20
	maxDefaultBuffer   = 64 << 20
)

// A Producer writes records to a topic. It is safe to share.
//
// Batching needs no tuning: a record goes at once if its partition has nothing
// in flight, and otherwise joins those that wait for the next acknowledgement.
// Retries write no duplicates and keep each partition's order.
//
// Once a record has failed, the producer refuses new ones with the same error,
// so that a partition never has a gap in the middle of what was sent to it.
type Producer struct {
	client     *Client
	first      layout
	router     *router
	stop       func()
	chosen     *Compression // by the caller, if set
	bufferSize int
	batchSize  int
	linger     time.Duration
	patient    bool
	shared     bool
	partition  *int // of every record, if set

	buffer  budget.Buffer // of the bytes that unsettled batches hold
	streams sync.WaitGroup
	subject atomic.Pointer[string] // that of the rules, for use without the lock

	mu       sync.Mutex // also guards every queue and produceStream
	rules    rules
	clock    clock
	queues   []*queue // by partition
	leaders  map[string]*produceStream
	turn     int // the partition of the next record without a key
	blocked  int // how many senders wait for room in the buffer
	failure  *DeliveryError
	ended    error     // why no more records are taken
	verified time.Time // the topic still had its name at some moment after this
}

// Producer returns a producer for an existing topic. Close it when done.
func (c *Client) Producer(ctx context.Context, topic string, options ...ProducerOption) (*Producer, error) {
	asked := time.Now()
	l, err := c.layout(ctx, topic)
	if err != nil {
		return nil, err
	}
	p := &Producer{
		client:     c,
		first:      l,
		verified:   asked,
		bufferSize: min(len(l.GetPartitions()), maxDefaultBuffer/bufferPerPartition) * bufferPerPartition,
		batchSize:  maxBatchSize,
		leaders:    map[string]*produceStream{},
		turn:       rand.IntN(len(l.GetPartitions())), // or short-lived producers would all fill the first
	}
	for _, option := range options {
		option(p)
	}
	if err := p.checkOptions(l); err != nil {
		return nil, err
	}
	if p.adoptRules(l); p.rules.conflict != nil {
		return nil, p.rules.conflict
	}
	p.buffer = budget.NewBuffer(int64(p.bufferSize))
	if c.shared != nil {
		p.buffer = append(p.buffer, c.shared.Writing...)
	}
	p.router = newRouter(c, l, nil, p, 0)
	p.reshape(l)
	p.stop = c.spawn(p.run)
	return p, nil
}

// MaxRecordSize is the most bytes that the topic allows in a record's key,
// value and headers together.
func (p *Producer) MaxRecordSize() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.rules.maxRecordSize
}

// Send queues a copy of the record. It blocks only while the buffer is full.
// If it returns an error, this record was not queued.
func (p *Producer) Send(ctx context.Context, record Record) error {
	_, err := p.submit(ctx, &record)
	return err
}

// Submit is Send, with a receipt to learn the record's own fate from.
func (p *Producer) Submit(ctx context.Context, record Record) (Receipt, error) {
	return p.submit(ctx, &record)
}

func (p *Producer) submit(ctx context.Context, record *Record) (Receipt, error) {
	if err := p.checkValue(ctx, record.Value); err != nil {
		return Receipt{}, err
	}
	var encoded batch.Record // a literal would be built aside and copied, which stalls
	encoded.Key, encoded.Value, encoded.Headers = record.Key, record.Value, record.Headers
	size := encoded.MaxEncodedSize()

	p.mu.Lock()
	defer p.mu.Unlock()
	if err := p.refusalLocked(ctx); err != nil {
		return Receipt{}, err
	}
	if err := p.rules.check(&encoded); err != nil {
		return Receipt{}, err
	}
	if record.Time.IsZero() {
		encoded.Timestamp = p.clock.now()
	} else {
		encoded.Timestamp = record.Time.UnixMilli()
	}
	q := p.queueFor(record.Key)
	if !q.hasRoomFor(size) {
		if err := p.makeRoomLocked(ctx, q, size); err != nil {
			return Receipt{}, err
		}
	}
	return q.add(&encoded), nil
}

// Err returns why the producer takes no more records, or nil while it does.
func (p *Producer) Err() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.refusalLocked(context.Background())
}

// refusalLocked returns why a record cannot be taken now, if it cannot.
func (p *Producer) refusalLocked(ctx context.Context) error {
	if p.failure == nil && p.ended == nil {
		return ctx.Err()
	}
	return cmp.Or(p.errLocked(), p.ended)
}

// makeRoomLocked gives q an open batch with room for size bytes.
func (p *Producer) makeRoomLocked(ctx context.Context, q *queue, size int) error {
	capacity := q.closeAndPlan(size)
	if err := p.reserveLocked(ctx, q, capacity); err != nil {
		return err
	}
	if q.hasRoomFor(size) { // another sender has opened a batch meanwhile
		p.buffer.Release(capacity)
	} else {
		q.openBatch(capacity)
	}
	return nil
}

// reserveLocked claims a batch's share of the buffer, unless the producer takes no more. If that is
// full it lets go of the lock and waits its turn, so a large record is not starved.
func (p *Producer) reserveLocked(ctx context.Context, q *queue, capacity int) error {
	if !p.buffer.TryAcquire(capacity) {
		p.hurryLocked()
		p.blocked++
		seal := q.sealLatest()
		p.mu.Unlock()
		seal()
		err := p.buffer.Acquire(ctx, capacity)
		p.mu.Lock()
		p.blocked--
		if err != nil {
			return err
		}
	}
	err := p.refusalLocked(ctx)
	if err != nil {
		p.buffer.Release(capacity)
	}
	return err
}

func (p *Producer) queueFor(key []byte) *queue {
	switch {
	case p.partition != nil:
		return p.queues[*p.partition]
	case len(p.queues) == 1:
		return p.queues[0]
	case key != nil:
		return p.queues[partitionOf(key, len(p.queues))]
	}
	p.turn = (p.turn + 1) % len(p.queues)
	return p.queues[p.turn]
}

// Flush waits for every record queued before it. Nil means that all records so
// far are acknowledged; otherwise the error is a *DeliveryError. If ctx ends
// first, the records stay queued and count as Unknown.
func (p *Producer) Flush(ctx context.Context) error {
	interrupted := p.drain(ctx)

	p.mu.Lock()
	defer p.mu.Unlock()
	if interrupted == nil {
		return p.errLocked()
	}
	report := *cmp.Or(p.failure, &DeliveryError{Cause: interrupted})
	for _, q := range p.queues {
		for _, b := range q.batches {
			report.Unknown += b.count
		}
	}
	if report.Unknown+report.NotStored == 0 {
		return nil
	}
	return &report
}

// drain waits until the batches that are queued now have been settled.
func (p *Producer) drain(ctx context.Context) error {
	var newest []*pendingBatch
	p.mu.Lock()
	p.hurryLocked()
	for _, q := range p.queues {
		if len(q.batches) > 0 {
			newest = append(newest, q.batches[len(q.batches)-1])
		}
	}
	p.mu.Unlock()
	for _, b := range newest {
		if err := await(ctx, b.settled); err != nil {
			return err
		}
	}
	return nil
}

// Close flushes, gives up on whatever is left when ctx ends, and frees the
// producer. Nil means that every record was acknowledged; otherwise the error
// is a *DeliveryError.
func (p *Producer) Close(ctx context.Context) error {
	p.mu.Lock()
	p.ended = cmp.Or(p.ended, ErrClosed)
	p.mu.Unlock()
	if err := p.drain(ctx); err != nil {
		p.end(err)
	}
	p.stop()

	p.mu.Lock()
	defer p.mu.Unlock()
	return p.errLocked()
}

func (p *Producer) errLocked() error {
	if p.failure == nil {
		return nil
	}
	return new(*p.failure) // the counts may yet grow
}
