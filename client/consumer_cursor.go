package client

import (
	"cmp"
	"time"

	"github.com/leatstream/leat/internal/batch"
	"github.com/leatstream/leat/internal/budget"
	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

// A delivery takes a partition from one position to the next. Of its batches, the
// records between the two are wanted.
type delivery struct {
	sub        *subscription
	start, end *leatv1.Position
	batches    []byte
	cost       int64         // in credit
	lease      *budget.Lease // see loans
	failure    *failure      // follows the records, and is to be skipped
	removed    bool          // the records between the positions are gone
	last       bool          // the partition has reached the offset to stop at
}

// A cursor decodes a delivery as the application asks for its records.
type cursor struct {
	delivery
	partition   int
	from, below int64
	reader      batch.Reader
	err         error
}

func (d delivery) cursor() cursor {
	return cursor{delivery: d, partition: d.sub.partition, from: d.start.GetOffset(), below: d.end.GetOffset()}
}

// continues reports whether the next record has this offset too.
func (c *cursor) continues(offset int64) bool {
	ahead, record := *c, Record{}
	return ahead.next(&record) && record.Offset == offset || ahead.err != nil
}

func (c *cursor) next(out *Record) bool {
	for record := (batch.Record{}); c.err == nil; {
		switch {
		case !c.reader.Next(&record):
			if !c.nextBatch() {
				return false
			}
		case record.Offset >= c.from && record.Offset < c.below:
			out.Key, out.Value, out.Headers = record.Key, record.Value, record.Headers
			out.Time, out.Partition, out.Offset = time.UnixMilli(record.Timestamp), c.partition, record.Offset
			return true
		}
	}
	return false
}

// nextBatch reports false at the end of the delivery, or if it is damaged.
func (c *cursor) nextBatch() bool {
	if c.reader.Err() == nil && len(c.batches) == 0 {
		return false
	}
	next, rest, err := batch.Cut(c.batches)
	if err = cmp.Or(c.reader.Err(), err, next.Verify()); err != nil {
		c.err = wire.Corrupt.Errorf("partition %d sent damaged records between offsets %d and %d: %v", c.partition, c.from, c.below-1, err)
		return false
	}
	c.reader, c.batches = next.Reader(), rest
	return true
}
