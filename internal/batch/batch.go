// Package batch reads and writes Kafka v2 record batches, the one form that
// records take on the wire and on disk.
package batch

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"math"
)

const (
	// HeaderSize is the number of bytes before a batch's records.
	HeaderSize = 61
	// MaxRecordSize is the highest record size limit that a topic can have.
	MaxRecordSize = 64 << 20
	// MaxSize bounds a batch, as stored and as expanded. It leaves room for
	// the framing of a largest record, and for compression that backfires.
	MaxSize = MaxRecordSize + 1<<20
	// MaxInFlight is how many unanswered batches a producer may have for a
	// partition, and so how many a log remembers in order to spot a retry.
	MaxInFlight = 32
	// NoProducer is the producer ID of a batch that is not idempotent.
	NoProducer = -1
)

// Where each big-endian field of the header begins.
const (
	atBaseOffset      = 0
	atLength          = 8 // counts the bytes from atLeaderEpoch on
	atLeaderEpoch     = 12
	atMagic           = 16
	atCRC             = 17 // covers the bytes from atAttributes on
	atAttributes      = 21
	atLastOffsetDelta = 23
	atBaseTimestamp   = 27
	atMaxTimestamp    = 35
	atProducerID      = 43
	atProducerEpoch   = 51
	atBaseSequence    = 53
	atCount           = 57

	magic           = 2
	compressionMask = 0b111
)

var (
	// ErrMalformed means that bytes are not the batch that they claim to be.
	ErrMalformed = errors.New("malformed batch")
	// ErrTooLarge means that a batch, or a record in it, is over a size limit.
	ErrTooLarge = errors.New("too large")
	// ErrKeyless means that a record without a key was meant for a compacted topic.
	ErrKeyless = errors.New("a compacted topic takes only records that have a key: give each record one")

	castagnoli = crc32.MakeTable(crc32.Castagnoli)
)

// A Batch is the bytes of exactly one batch. The methods that return a header
// field need only the first HeaderSize bytes.
type Batch []byte

// Size returns the whole size of the batch that data begins with, going by its
// header alone. It is between HeaderSize and MaxSize.
func Size(data []byte) (int, error) {
	if len(data) < HeaderSize {
		return 0, malformed("%d bytes are too few for a header", len(data))
	}
	if data[atMagic] != magic {
		return 0, malformed("format version %d, not %d", data[atMagic], magic)
	}
	size := atLeaderEpoch + int64(Batch(data).int32(atLength))
	if size < HeaderSize || size > MaxSize {
		return 0, malformed("impossible size of %d bytes", size)
	}
	return int(size), nil
}

// Cut splits the first batch off data. It does not check the checksum.
func Cut(data []byte) (first Batch, rest []byte, err error) {
	size, err := Size(data)
	if err != nil {
		return nil, nil, err
	}
	if size > len(data) {
		return nil, nil, malformed("only %d of its %d bytes are there", len(data), size)
	}
	return Batch(data[:size:size]), data[size:], nil
}

// End returns the offset after the last whole batch in batches, or zero if there is none.
func End(batches []byte) (offset int64) {
	for {
		b, rest, err := Cut(batches)
		if err != nil {
			return offset
		}
		offset, batches = b.NextOffset(), rest
	}
}

// Verify checks the length, format version and checksum. The checksum leaves
// out the base offset and the leader epoch.
func (b Batch) Verify() error {
	size, err := Size(b)
	if err != nil {
		return err
	}
	if size != len(b) {
		return malformed("%d bytes claim to be %d", len(b), size)
	}
	if b.checksum() != uint32(b.int32(atCRC)) {
		return malformed("wrong checksum")
	}
	return nil
}

// Stamp gives the batch its place in a log. The checksum stays valid.
func (b Batch) Stamp(baseOffset int64, leaderEpoch int32) {
	b.setInt64(atBaseOffset, baseOffset)
	b.setInt32(atLeaderEpoch, leaderEpoch)
}

// BaseOffset is the first offset that the batch covers.
func (b Batch) BaseOffset() int64 { return b.int64(atBaseOffset) }

// NextOffset is the offset after the last one that the batch covers.
func (b Batch) NextOffset() int64 { return b.BaseOffset() + int64(b.int32(atLastOffsetDelta)) + 1 }

// LeaderEpoch is the epoch of the leader that stamped the batch.
func (b Batch) LeaderEpoch() int32 { return b.int32(atLeaderEpoch) }

// MaxTimestamp is the latest of the records' times, in Unix milliseconds.
func (b Batch) MaxTimestamp() int64 { return b.int64(atMaxTimestamp) }

// ProducerID identifies who wrote the batch, or is NoProducer.
func (b Batch) ProducerID() int64 { return b.int64(atProducerID) }

// ProducerEpoch lets a producer fence earlier holders of its ID.
func (b Batch) ProducerEpoch() int16 { return b.int16(atProducerEpoch) }

// BaseSequence numbers the first record among its producer's.
func (b Batch) BaseSequence() int32 { return b.int32(atBaseSequence) }

// NextSequence is the base sequence of the producer's next batch. Sequences
// wrap from 2^31-1 to 0.
func (b Batch) NextSequence() int32 {
	return (b.BaseSequence() + b.int32(atLastOffsetDelta) + 1) & math.MaxInt32
}

// Count is the number of records, which compaction can bring down to zero.
func (b Batch) Count() int { return int(b.int32(atCount)) }

// Compression is how the records are compressed.
func (b Batch) Compression() Compression {
	return Compression(b.int16(atAttributes) & compressionMask)
}

// Producer is a batch's claim to a place in its producer's sequence.
type Producer struct {
	ID       int64
	Epoch    int16
	Sequence int32
}

// Seal writes the producer, length and checksum, which completes a batch.
func (b Batch) Seal(p Producer) {
	b.setInt64(atProducerID, p.ID)
	b.setInt16(atProducerEpoch, p.Epoch)
	b.setInt32(atBaseSequence, p.Sequence)
	b.setInt32(atLength, int32(len(b)-atLeaderEpoch))
	b.setInt32(atCRC, int32(b.checksum()))
}

// Anonymous is the Producer of a batch that is not idempotent.
func Anonymous() Producer { return Producer{ID: NoProducer, Epoch: -1, Sequence: -1} }

// Empty returns a sealed batch with no records that covers count offsets, as
// compaction leaves them.
func Empty(baseOffset int64, count int32, leaderEpoch int32) Batch {
	b := make(Batch, HeaderSize)
	b[atMagic] = magic
	b.setInt32(atLastOffsetDelta, count-1)
	b.setInt64(atBaseTimestamp, -1)
	b.setInt64(atMaxTimestamp, -1)
	b.Stamp(baseOffset, leaderEpoch)
	b.Seal(Anonymous())
	return b
}

func (b Batch) checksum() uint32 { return crc32.Checksum(b[atAttributes:], castagnoli) }

func (b Batch) int16(at int) int16 { return int16(binary.BigEndian.Uint16(b[at:])) }
func (b Batch) int32(at int) int32 { return int32(binary.BigEndian.Uint32(b[at:])) }
func (b Batch) int64(at int) int64 { return int64(binary.BigEndian.Uint64(b[at:])) }

func (b Batch) setInt16(at int, v int16) { binary.BigEndian.PutUint16(b[at:], uint16(v)) }
func (b Batch) setInt32(at int, v int32) { binary.BigEndian.PutUint32(b[at:], uint32(v)) }
func (b Batch) setInt64(at int, v int64) { binary.BigEndian.PutUint64(b[at:], uint64(v)) }

func malformed(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrMalformed, fmt.Sprintf(format, args...))
}
