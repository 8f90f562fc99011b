package batch

import (
	"fmt"
	"math"
)

// sizeAllowance is how far a batch may exceed its topic's record size limit.
const sizeAllowance = MaxSize - MaxRecordSize

// SizeLimit is the most bytes in a batch of a topic with this record size limit.
func SizeLimit(maxRecordSize int) int { return maxRecordSize + sizeAllowance }

// Validate checks everything about a batch fresh from a producer, down to each
// record, so that whatever is stored can be read. It returns ErrMalformed or
// ErrTooLarge.
func (b Batch) Validate(maxRecordSize int) error {
	return b.ValidateUnder(Rules{MaxRecordSize: maxRecordSize})
}

// Rules are what a topic asks of each record.
type Rules struct {
	MaxRecordSize int
	Keyed         bool
	// Value, if set, judges each value that is not null.
	Value func([]byte) error
}

// ValidateUnder is [Batch.Validate] that also returns ErrKeyless, and the errors of rules.Value.
func (b Batch) ValidateUnder(rules Rules) error {
	maxRecordSize := rules.MaxRecordSize
	maxSize := SizeLimit(maxRecordSize)
	if len(b) > maxSize {
		return fmt.Errorf("%w: a batch has %d bytes, and the topic's max-record-size allows %d", ErrTooLarge, len(b), maxSize)
	}
	if err := b.Verify(); err != nil {
		return err
	}
	if err := b.validateHeader(); err != nil {
		return err
	}

	reader := b.reader(maxSize)
	offset, latest := b.BaseOffset(), int64(math.MinInt64)
	for record := (Record{}); reader.Next(&record); offset++ {
		if record.Offset != offset {
			return malformed("its records are not numbered in order")
		}
		if err := record.CheckSize(maxRecordSize); err != nil {
			return err
		}
		if rules.Keyed && record.Key == nil {
			return ErrKeyless
		}
		if rules.Value != nil && record.Value != nil {
			if err := rules.Value(record.Value); err != nil {
				return fmt.Errorf("%s: %w", b.describe(offset, record.Key), err)
			}
		}
		latest = max(latest, record.Timestamp)
	}
	if err := reader.Err(); err != nil {
		return err
	}
	if latest != b.MaxTimestamp() {
		return malformed("its latest timestamp is %d, not %d", latest, b.MaxTimestamp())
	}
	return nil
}

// describe names a record for its producer, to whom it has no offset yet.
func (b Batch) describe(offset int64, key []byte) string {
	const shownOfKey = 60
	place := fmt.Sprintf("record %d in a batch of %d", offset-b.BaseOffset()+1, b.Count())
	if key == nil {
		return place
	}
	return fmt.Sprintf("%s, with key %.*q", place, shownOfKey, key)
}

func (b Batch) validateHeader() error {
	switch covered := b.NextOffset() - b.BaseOffset(); {
	case b.int16(atAttributes)&^compressionMask != 0:
		return malformed("transactions, control records and log-append time are not supported")
	case b.Count() < 1 || int64(b.Count()) != covered:
		return malformed("%d records claim %d offsets", b.Count(), covered)
	case b.ProducerID() != NoProducer && (b.BaseSequence() < 0 || !IsRising(b.ProducerID()) && (b.ProducerID() < 0 || b.ProducerEpoch() < 0)):
		return malformed("a negative producer ID, epoch or sequence")
	}
	return nil
}
