package client

import (
	"math"
	"time"

	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

// A ConsumerOption configures a Consumer. Offsets and counts apply to each
// partition separately.
type ConsumerOption func(*consumerSettings)

type consumerSettings struct {
	partitions []int
	start      func(*leatv1.PartitionOffsets) int64
	unixMilli  *int64 // for start to find in its argument
	stopAtEnd  bool
	below      *int64
	chain      []Step
	onIdle     func()
	patience   time.Duration
	err        error
}

// from is an option that sets the start, given a count or offset n.
func from(n int64, start func(*leatv1.PartitionOffsets) int64) ConsumerOption {
	return func(s *consumerSettings) {
		s.start = start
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
	return from(n, func(o *leatv1.PartitionOffsets) int64 { return o.GetStart() + min(n, o.GetEnd()-o.GetStart()) })
}

// FromEnd starts n records before the end, or at the oldest if there are fewer.
// The default start is FromEnd(0): only new records.
func FromEnd(n int64) ConsumerOption {
	return from(n, func(o *leatv1.PartitionOffsets) int64 { return max(o.GetEnd()-n, o.GetStart()) })
}

// FromOffset starts at an offset. One outside the partition is an ErrOffsetOutOfRange.
func FromOffset(offset int64) ConsumerOption {
	return from(offset, func(*leatv1.PartitionOffsets) int64 { return offset })
}

// FromTime starts at the first record whose time is not before t.
func FromTime(t time.Time) ConsumerOption {
	return func(s *consumerSettings) {
		s.unixMilli, s.start = new(t.UnixMilli()), (*leatv1.PartitionOffsets).GetAtTime
	}
}

// StopAtEnd stops at the end that the topic had when the consumer was made.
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

// GiveUpAfter fails the consumer with ErrUnavailable once a partition has been
// out of reach for d. By default it keeps trying. If its leader falls silent and no
// other takes over, that takes some 20 seconds more to notice.
func GiveUpAfter(d time.Duration) ConsumerOption {
	return func(s *consumerSettings) { s.patience = d }
}

// A Step is a SmartModule that the cluster runs on records before it sends them.
type Step struct {
	// Module is a stored module's name or, with WASM, what errors call it.
	Module string
	// WASM is a module that is not stored in the cluster.
	WASM []byte
	// Kind, if set, is the kind that the module must be, such as "array-map".
	Kind   string
	Params map[string]string
	// Initial is an aggregate's first accumulator.
	Initial []byte
}

// Transform adds a stored SmartModule to the consumer's chain.
func Transform(module string, params map[string]string) ConsumerOption {
	return Chain(Step{Module: module, Params: params})
}

// Chain adds steps to the consumer's chain. Each takes the outputs of the last.
func Chain(steps ...Step) ConsumerOption {
	return func(s *consumerSettings) {
		s.chain = append(s.chain, steps...)
		for _, step := range steps {
			if err := checkModuleSize(step.Module, step.WASM); err != nil {
				s.err = err
			}
		}
	}
}

// end is the offset at which a partition's records stop, or nil.
func (s *consumerSettings) end(offsets *leatv1.PartitionOffsets) *int64 {
	if s.stopAtEnd && (s.below == nil || offsets.GetEnd() < *s.below) {
		return new(offsets.GetEnd())
	}
	return s.below
}
