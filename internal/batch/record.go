package batch

import (
	"fmt"
	"math/bits"
)

// MaxHeaders is how many headers a record may have. A decoded header is some
// twenty times larger than an empty encoded one, so their number needs a bound.
const MaxHeaders = 1024

// A Record is one entry of a batch. In Key and Value, nil and empty differ.
type Record struct {
	Offset    int64
	Timestamp int64 // Unix milliseconds
	Key       []byte
	Value     []byte // nil in a tombstone
	Headers   []Header
}

// A Header is a named value beside a record's own. Keys may repeat, and their
// order is kept.
type Header struct {
	Key   string
	Value []byte
}

// Size is what counts against a topic's record size limit: the bytes of the
// key, the value and the headers.
func (r *Record) Size() int {
	size := len(r.Key) + len(r.Value)
	for _, h := range r.Headers {
		size += len(h.Key) + len(h.Value)
	}
	return size
}

// MaxEncodedSize is at least the bytes that the record takes in a batch.
func (r *Record) MaxEncodedSize() int {
	const framing, headerFraming = 32, 10
	return r.Size() + framing + headerFraming*len(r.Headers)
}

// CheckSize returns an ErrTooLarge unless a topic with the given record size
// limit can take the record.
func (r *Record) CheckSize(limit int) error {
	if size := r.Size(); size > limit {
		return fmt.Errorf("%w: a record has %d bytes, and the topic's max-record-size is %d", ErrTooLarge, size, limit)
	}
	return checkHeaderCount(int64(len(r.Headers)))
}

func checkHeaderCount(count int64) error {
	if count > MaxHeaders {
		return fmt.Errorf("%w: a record has %d headers, and the limit is %d", ErrTooLarge, count, MaxHeaders)
	}
	return nil
}

// varintSize is how many bytes binary.AppendVarint takes for v.
func varintSize(v int64) int {
	zigzag := uint64(v<<1) ^ uint64(v>>63)
	return (bits.Len64(zigzag|1) + 6) / 7
}

// fieldSize is the size of n bytes with their length in front. A null's
// length of -1 takes one byte, as 0 does.
func fieldSize(n int) int { return varintSize(int64(n)) + n }
