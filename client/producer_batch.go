package client

import (
	"bytes"
	"context"
	"math"
	"math/rand/v2"
	"sync"
	"time"

	"google.golang.org/grpc/mem"

	"github.com/leatstream/leat/internal/batch"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

// A Receipt stands for a record that a producer has queued.
type Receipt struct {
	// Partition is where the record is going.
	Partition int

	batch *pendingBatch
	index int
}

// Wait returns the record's offset once it is acknowledged. An error means that
// it is not stored, unless the error is an ErrOutcomeUnknown, as it is when ctx
// ends first.
func (r Receipt) Wait(ctx context.Context) (offset int64, err error) {
	if r.batch == nil {
		return -1, ErrInvalid
	}
	if err := await(ctx, r.batch.settled); err != nil {
		return -1, unknown(err)
	}
	if r.batch.err != nil {
		return -1, r.batch.err
	}
	return r.batch.baseOffset + int64(r.index), nil
}

// SharesFate reports whether two records are in one batch, and so are stored together or not at all.
func (r Receipt) SharesFate(other Receipt) bool { return r.batch == other.batch }

// A pendingBatch is a batch from its first record until it is settled as
// stored, refused or unknown.
type pendingBatch struct {
	count    int
	capacity int // what it holds of the producer's buffer

	// While it is open, records are built in memory. After that it has a payload.
	builder batch.Builder
	memory  *[]byte
	warmed  int // how far memory has been brought into the CPU's cache
	payload *payload
	linger  *time.Timer // while it is held back for more records

	rising *batch.Producer // if its caller has numbered it

	firstSent   time.Time
	maybeStored bool                 // by an attempt before the present one
	attemptID   uint64               // of the present attempt, on its queue's stream
	answer      *leatv1.AppendResult // to the present attempt

	settled    chan struct{} // closed once the next two are set
	baseOffset int64
	err        error
}

func newPendingBatch(pool mem.BufferPool, capacity int) *pendingBatch {
	b := &pendingBatch{capacity: capacity, memory: pool.Get(capacity), settled: make(chan struct{})}
	b.builder.Reset(*b.memory)
	return b
}

func (b *pendingBatch) hasRoomFor(size int) bool {
	return b.payload == nil && b.builder.Size()+size <= b.capacity
}

func (b *pendingBatch) add(record *batch.Record) {
	record.Offset = int64(b.count)
	before := b.builder.Size()
	b.builder.Add(record)
	b.count++

	// Recycled memory is in another core's cache. Clearing a stretch fetches it in
	// one go, where each small record would wait for its own few lines.
	const stretch = 2 << 10
	if end := b.builder.Size(); end-before < stretch/4 && end+(end-before) > b.warmed {
		from := min(max(b.warmed, end), b.capacity) // a bundle may outgrow its memory
		b.warmed = min(from+stretch, b.capacity)
		clear((*b.memory)[from:b.warmed])
	}
}

func (b *pendingBatch) settle(baseOffset int64, err error) {
	if b.payload != nil {
		b.payload.buffer.Free()
	}
	b.builder, b.memory, b.payload = batch.Builder{}, nil, nil // a receipt may be kept for long
	b.baseOffset, b.err = baseOffset, err
	close(b.settled)
}

// A payload is a closed batch's bytes. Each attempt takes a reference to the
// buffer, so the pool gets it back only when the transport has let go too.
type payload struct {
	buffer mem.Buffer
	// seal compresses and checksums the bytes, once, and returns how many are
	// left. It is slow, so it is called outside the producer's lock.
	seal func() int
}

func newPayload(memory *[]byte, pool mem.BufferPool, compression Compression, identity batch.Producer) *payload {
	unsealed := batch.Batch(*memory)
	return &payload{
		buffer: mem.NewBuffer(memory, pool),
		seal: sync.OnceValue(func() int {
			sealed := unsealed.Compress(compression)
			sealed.Seal(identity)
			return len(sealed)
		}),
	}
}

func (p *payload) sealed() batch.Batch { return p.buffer.ReadOnlyData()[:p.seal()] }

// compressed is false of an open batch's payload, which is nil.
func (p *payload) compressed() bool { return p != nil && p.sealed().Compression() != NoCompression }

// renumbered trades the payload for a copy under another identity.
func (p *payload) renumbered(identity batch.Producer) *payload {
	defer p.buffer.Free()
	return newPayload(new(bytes.Clone(p.sealed())), nil, NoCompression, identity)
}

// expanded trades the payload for a copy without compression.
func (p *payload) expanded() *payload {
	defer p.buffer.Free()
	sealed := p.sealed()
	var builder batch.Builder
	reader := sealed.Reader()
	for record := (batch.Record{}); reader.Next(&record); {
		builder.Add(&record)
	}
	identity := batch.Producer{ID: sealed.ProducerID(), Epoch: sealed.ProducerEpoch(), Sequence: sealed.BaseSequence()}
	return newPayload(new([]byte(builder.Finish())), nil, NoCompression, identity)
}

func newIdentity() batch.Producer { return batch.Producer{ID: rand.Int64()} }

// advance returns the identity of a batch of count records, and moves past it.
func advance(identity *batch.Producer, count int) batch.Producer {
	taken := *identity
	identity.Sequence = (identity.Sequence + int32(count)) & math.MaxInt32
	return taken
}
