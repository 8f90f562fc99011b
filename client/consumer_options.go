package client

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

// A ConsumerOption configures a Consumer. Offsets and counts apply to each
// partition separately.
type ConsumerOption func(*consumerSettings)

type consumerSettings struct {
	partitions      []int
	start           func(*leatv1.PartitionOffsets) int64
	unixMilli       *int64 // for start to find in its argument
	exact           bool   // the start is not to be moved up to the oldest record
	oldest          bool   // the start is the oldest record, whichever that is
	stopAtEnd       bool
	below           *int64
	chain           []Step
	onIdle          func()
	onProgress      func(partition int, next int64)
	onRemoved       func(partition int, from, to int64)
	onLog           func(module, line string)
	skips           bool // a record that a module refuses
	onSkipped       func(*RecordError)
	deadLetterTopic string
	patience        time.Duration
	fetchBytes      int64
	bookmarks       bool
	bookmark        *bookmark // to start from
	storedName      string    // whose positions to start from
	memberSettings
	err error
}

func newConsumerSettings(options []ConsumerOption) (consumerSettings, error) {
	s := consumerSettings{memberSettings: memberSettings{handOver: defaultHandOver}}
	for _, option := range options {
		option(&s)
	}
	s.partitions = slices.Compact(slices.Sorted(slices.Values(s.partitions)))
	if s.start == nil && s.name != "" {
		FromBeginning()(&s)
	} else if s.start == nil {
		FromEnd(0)(&s)
	}
	return s, cmp.Or(s.err, s.checkMember())
}

// from is an option that sets the start, given a count or offset n.
func from(n int64, start func(*leatv1.PartitionOffsets) int64) ConsumerOption {
	return func(s *consumerSettings) {
		s.start, s.unixMilli, s.exact, s.oldest = start, nil, false, false
		s.refuseNegative(n)
	}
}

func (s *consumerSettings) refuseNegative(n int64) {
	if n < 0 {
		s.err = wire.Invalid.Errorf("an offset or a count cannot be negative, as %d is", n)
	}
}

// FromBeginning starts at the oldest record.
func FromBeginning() ConsumerOption { return FromHead(0) }

// FromHead starts n records after the oldest, or at the end if there are fewer.
func FromHead(n int64) ConsumerOption {
	return func(s *consumerSettings) {
		from(n, func(o *leatv1.PartitionOffsets) int64 { return o.GetStart() + min(n, o.GetEnd()-o.GetStart()) })(s)
		s.oldest = n == 0
	}
}

// FromEnd starts n records before the end, or at the oldest if there are fewer.
// Without a name, the default start is FromEnd(0): only new records.
func FromEnd(n int64) ConsumerOption {
	return from(n, func(o *leatv1.PartitionOffsets) int64 { return max(o.GetEnd()-n, o.GetStart()) })
}

// FromOffset starts at an offset. One outside the partition is an ErrOffsetOutOfRange.
func FromOffset(offset int64) ConsumerOption {
	return func(s *consumerSettings) {
		from(offset, func(*leatv1.PartitionOffsets) int64 { return offset })(s)
		s.exact = true
	}
}

// FromTime starts at the first record whose time is not before t.
func FromTime(t time.Time) ConsumerOption {
	return func(s *consumerSettings) {
		from(0, (*leatv1.PartitionOffsets).GetAtTime)(s)
		s.unixMilli = new(t.UnixMilli())
	}
}

// StopAtEnd stops at the end that the topic had when the consumer was made. A member
// of a group stops when the whole group has got that far.
func StopAtEnd() ConsumerOption {
	return func(s *consumerSettings) { s.stopAtEnd = true }
}

// StopAfter stops after the record with this offset.
func StopAfter(offset int64) ConsumerOption {
	return func(s *consumerSettings) {
		s.below = new(min(offset, math.MaxInt64-1) + 1)
		s.refuseNegative(offset)
	}
}

// OnlyPartitions reads these partitions instead of all.
func OnlyPartitions(partitions ...int) ConsumerOption {
	return func(s *consumerSettings) { s.partitions = append(s.partitions, partitions...) }
}

// OnIdle has Records call idle, on the loop's goroutine, each time that it is
// about to wait. It is the moment to flush output.
func OnIdle(idle func()) ConsumerOption {
	return func(s *consumerSettings) { s.onIdle = idle }
}

// OnProgress has Records call passed, on the loop's goroutine, after each fetch that it has
// yielded: all of the partition below next has been seen. Unlike the records' offsets, that
// gets past what compaction or a chain has dropped.
func OnProgress(passed func(partition int, next int64)) ConsumerOption {
	return func(s *consumerSettings) { s.onProgress = passed }
}

// SkipRemoved goes on at the oldest record when the next one has been removed, after
// telling skipped, on the loop's goroutine, that offsets from up to to are gone.
// Without it, that is an ErrOffsetOutOfRange.
func SkipRemoved(skipped func(partition int, from, to int64)) ConsumerOption {
	return func(s *consumerSettings) { s.onRemoved = skipped }
}

// FetchBytes is how much of each partition is fetched before it is asked for. It may
// run over by a batch. By default the partitions share 4 MiB, and have 64 KiB at least.
func FetchBytes(n int) ConsumerOption {
	return func(s *consumerSettings) {
		if s.fetchBytes = int64(n); n < 1 {
			s.err = wire.Invalid.Errorf("the bytes to fetch must be above zero, not %d", n)
		}
	}
}

// GiveUpAfter fails the consumer with ErrUnavailable once a partition has been
// out of reach for d. By default it keeps trying. If its leader falls silent and no
// other takes over, that takes some 20 seconds more to notice.
func GiveUpAfter(d time.Duration) ConsumerOption {
	return func(s *consumerSettings) { s.patience = d }
}

// stops reports whether the records have an end.
func (s *consumerSettings) stops() bool { return s.stopAtEnd || s.below != nil }

// end is the offset at which a partition's records stop, or nil.
func (s *consumerSettings) end(offsets *leatv1.PartitionOffsets) *int64 {
	if s.stopAtEnd && (s.below == nil || offsets.GetEnd() < *s.below) {
		return new(offsets.GetEnd())
	}
	return s.below
}

// checkStart refuses a start that is not in its partition, before it is stored.
func (s *consumerSettings) checkStart(offsets map[int]*leatv1.PartitionOffsets) error {
	for _, partition := range slices.Sorted(maps.Keys(offsets)) {
		o := offsets[partition]
		if start := s.start(o); s.exact && (start > o.GetEnd() || start < o.GetStart() && s.onRemoved == nil) {
			return wire.OffsetOutOfRange.Errorf("offset %d is outside the range %d to %d of partition %d", start, o.GetStart(), o.GetEnd(), partition)
		}
	}
	return nil
}
