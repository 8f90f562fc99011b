package batch

import (
	"fmt"
	"math"
)

// IsGap reports whether the batch only covers offsets: it has neither records nor
// a producer. Gaps of one epoch may be merged and split at will.
func (b Batch) IsGap() bool { return b.Count() == 0 && b.ProducerID() == NoProducer }

// Clip returns the part of a gap from base up to end, and any other batch whole.
func (b Batch) Clip(base, end int64) Batch {
	base, end = max(base, b.BaseOffset()), min(end, b.NextOffset())
	if !b.IsGap() || base >= end || end-base == b.NextOffset()-b.BaseOffset() {
		return b
	}
	return Empty(base, int32(end-base), b.LeaderEpoch())
}

// WholeReader is like [Batch.Reader], but fails before the first record unless
// they all decode.
func (b Batch) WholeReader() (Reader, error) {
	reader := b.Reader()
	trial, next := reader, b.BaseOffset()
	for record := (Record{}); trial.Next(&record); next = record.Offset + 1 {
		if record.Offset < next || record.Offset >= b.NextOffset() {
			return Reader{}, malformed("its records are not numbered in order")
		}
	}
	return reader, trial.Err()
}

// Filter returns a sealed batch of the records that keep accepts, with the same
// offsets, epoch, producer and compression. If that is all of them, it returns b.
func (b Batch) Filter(keep func(*Record) bool) (Batch, error) {
	reader, err := b.WholeReader()
	if err != nil {
		return nil, err
	}
	var kept Batch // nil until a record is left out
	count, latest := 0, int64(math.MinInt64)
	for record, from := (Record{}), 0; reader.Next(&record); from = reader.at {
		if keep(&record) {
			count, latest = count+1, max(latest, record.Timestamp)
			if kept != nil {
				kept = append(kept, reader.data[from:reader.at]...)
			}
		} else if kept == nil {
			kept = append(append(kept, b[:HeaderSize]...), reader.data[:from]...)
		}
	}
	if kept == nil {
		return b, nil
	}
	kept.setInt16(atAttributes, int16(None))
	kept.setInt32(atCount, int32(count))
	if count == 0 {
		latest = -1
	} else {
		kept = kept.Compress(b.Compression())
	}
	if len(kept) > MaxSize {
		return nil, fmt.Errorf("%w: what is kept of a batch has %d bytes", ErrTooLarge, len(kept))
	}
	kept.setInt64(atMaxTimestamp, latest)
	kept.Seal(Producer{ID: b.ProducerID(), Epoch: b.ProducerEpoch(), Sequence: b.BaseSequence()})
	return kept, nil
}
