package client

import (
	"context"
	"errors"
	"time"

	"github.com/leatstream/leat/internal/batch"
	"github.com/leatstream/leat/internal/wire"
)

// A Bundle is records that are all checked before any is sent. Those for one partition
// are stored together or not at all. It is not safe to share.
type Bundle struct {
	owner    *Producer
	options  BundleOptions
	id       *producerID // nil without one
	rules    rules
	now      int64
	known    int // the partitions that the topic has
	spread   int // those that Pick chooses among
	turn     int
	parts    map[int]*pendingBatch
	size     int
	contents fingerprint
	// suspect is the partition of a value that does not conform, in a bundle that may
	// have been stored before the topic was bound.
	suspect *int
}

// BundleOptions describe a Bundle. The zero value is fine.
type BundleOptions struct {
	// ProducerID, from NewProducerID, makes it safe to submit the same records under the same
	// Sequence again: they are stored once. Each partition remembers an ID's latest 32 bundles.
	ProducerID string
	// Sequence is from 1, and higher for each new bundle of the ID.
	Sequence int32
	// SizeHint is about how many bytes the records have.
	SizeHint int
}

// NewBundle returns an empty bundle. One that is never submitted needs no closing.
func (p *Producer) NewBundle(options BundleOptions) (b *Bundle, err error) {
	b = &Bundle{owner: p, options: options, now: time.Now().UnixMilli(), parts: map[int]*pendingBatch{}}
	p.mu.Lock()
	b.rules, b.known, b.spread, b.turn = p.rules, len(p.queues), len(p.queues), p.turn
	p.mu.Unlock()
	switch {
	case options.ProducerID == "" && options.Sequence == 0:
		return b, nil
	case options.ProducerID == "" || options.Sequence < 1:
		return nil, wire.Invalid.Errorf("a producer ID and a sequence go together, and sequences begin at 1")
	}
	if b.id, err = parseProducerID(options.ProducerID); err != nil {
		return nil, err
	}
	if b.id.Topic != b.rules.topic.GetId() {
		return nil, wire.Invalid.Errorf("the producer ID is for another topic than %q, or for a deleted one of that name: take a new ID", b.rules.topic.GetName())
	}
	b.spread = int(b.id.Partitions)
	b.turn = int((uint64(b.id.Random) + uint64(options.Sequence)) % uint64(b.spread))
	return b, nil
}

// Outgrown reports whether the topic has gained partitions since the producer ID was
// made, which Pick then leaves out.
func (b *Bundle) Outgrown() bool { return b.known > b.spread }

// Partitions is how many Pick chooses among.
func (b *Bundle) Partitions() int { return b.spread }

// Pick returns a key's partition. Nil keys take turns.
func (b *Bundle) Pick(key []byte) int {
	switch {
	case b.owner.partition != nil:
		return *b.owner.partition
	case b.spread == 1:
		return 0
	case key != nil:
		return partitionOf(key, b.spread)
	}
	if b.turn++; b.turn >= b.spread {
		b.turn = 0
	}
	return b.turn
}

// Add copies a record into the bundle, for the record's Partition. After an error, drop the bundle.
func (b *Bundle) Add(ctx context.Context, record *Record) (err error) {
	encoded := batch.Record{Timestamp: b.now, Key: record.Key, Value: record.Value, Headers: record.Headers}
	timed := !record.Time.IsZero()
	if timed {
		encoded.Timestamp = record.Time.UnixMilli()
	}
	if err := b.rules.check(&encoded); err != nil {
		return err
	}
	if err := b.checkValue(ctx, record); err != nil {
		return err
	}
	part := b.parts[record.Partition]
	if part == nil {
		if part, err = b.openPart(ctx, record.Partition); err != nil {
			return err
		}
	}
	if b.id != nil {
		b.contents.add(record.Partition, &encoded, timed)
	}
	b.size -= part.builder.Size()
	part.add(&encoded)
	b.size += part.builder.Size()
	if limit := batch.SizeLimit(b.rules.maxRecordSize); part.builder.Size() > limit {
		return wire.TooLarge.Errorf("the records for partition %d have more than %d bytes, which is the topic's max-record-size and 1 MiB: send fewer at a time", record.Partition, limit)
	} else if b.size > batch.MaxSize {
		return wire.TooLarge.Errorf("the records have more than %d MiB together: send fewer at a time", batch.MaxSize>>20)
	}
	return nil
}

// checkValue leaves the last word on a possible retry to the leader, which knows if it is one.
func (b *Bundle) checkValue(ctx context.Context, record *Record) error {
	if b.suspect != nil {
		return nil
	}
	err := b.owner.checkValue(ctx, record.Value)
	if b.id != nil && errors.Is(err, ErrNonconforming) {
		b.suspect, err = new(record.Partition), nil
	}
	return err
}

func (b *Bundle) openPart(ctx context.Context, partition int) (*pendingBatch, error) {
	p := b.owner
	if p.partition != nil && partition != *p.partition {
		return nil, wire.Invalid.Errorf("this producer writes only to partition %d", *p.partition)
	}
	if partition < 0 || partition >= b.known { // it may have been added just now
		old := p.router.watch.current().layout
		l, err := p.client.layout(ctx, old.GetTopic().GetName())
		if err == nil {
			err = l.checkSameTopic(old)
		}
		if err == nil {
			err = l.checkPartition(partition)
		}
		if err != nil {
			return nil, err
		}
		p.reshape(l)
		b.known = len(l.GetPartitions())
	}
	share := min(b.options.SizeHint, batch.MaxSize) / b.known
	b.parts[partition] = newPendingBatch(p.client.pool, batch.HeaderSize+share+share/8)
	return b.parts[partition], nil
}
