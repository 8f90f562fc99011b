package transform

import "github.com/leatstream/leat/internal/batch"

// MaxResultBytes bounds the encoded results of one input: they must fit in a batch.
const MaxResultBytes = batch.MaxSize - batch.HeaderSize

// Buffers that have grown past these sizes are dropped rather than reused.
const (
	maxIdleBytes   = 4 << 20
	maxIdleRecords = 1 << 16
)

// Output collects the results of a Step.
type Output struct {
	records     []Record
	bytes       int // the size of records
	groupBytes  int // the size of those that share the last one's source
	copies      []byte
	accumulator []byte // as it was before records
}

// Add appends a result of from, which must be among the records given to Run.
// Key and value are not copied: they must be part of from, come from Copy, or
// never change. Add fails with ErrOutputLimit, which the Step should return.
func (o *Output) Add(from *Record, key, value []byte) error {
	if value == nil {
		value = []byte{} // a step cannot make a tombstone
	}
	result := Record{Offset: from.Offset, Timestamp: from.Timestamp, Key: key, Value: value, source: from.source}
	if n := len(o.records); n == 0 || o.records[n-1].source != from.source {
		o.groupBytes = 0
	}
	if o.groupBytes += result.size(); o.groupBytes > MaxResultBytes {
		return ErrOutputLimit
	}
	o.bytes += result.size()
	o.records = append(o.records, result)
	return nil
}

// Copy returns a copy of b that lasts as long as the results.
func (o *Output) Copy(b []byte) []byte {
	start := len(o.copies)
	o.copies = append(o.copies, b...)
	return o.copies[start:len(o.copies):len(o.copies)]
}

// Size is about how many bytes the results so far hold.
func (o *Output) Size() int { return o.bytes }

// Accumulator returns what an aggregate folds its next record into: the value of
// its latest result. The Step must not change it.
func (o *Output) Accumulator() []byte {
	if n := len(o.records); n > 0 {
		return o.records[n-1].Value
	}
	return o.accumulator
}

func (o *Output) reset() {
	o.records, o.bytes = reuse(o.records, maxIdleRecords), 0
	o.copies = reuse(o.copies, maxIdleBytes)
}

// reuse empties s, and lets go of it if one burst has made it large.
func reuse[T any](s []T, maxCap int) []T {
	if cap(s) > maxCap {
		return nil
	}
	return s[:0]
}
