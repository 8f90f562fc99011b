package spu

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"math"
	"slices"
	"time"

	"github.com/leatstream/leat/internal/batch"
	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

// past yields the records before the subscription's present position that are within
// bounds as of now, oldest first. Tombstones are neither shown nor counted.
func (s *subscription) past(ctx context.Context, bounds *leatv1.Lookback, now time.Time) iter.Seq2[[]batch.Record, error] {
	end, oldest := s.offset, int64(math.MinInt64)
	if age := bounds.GetAgeMs(); age > 0 {
		oldest = now.UnixMilli() - age
	}
	return func(yield func([]batch.Record, error) bool) {
		from, err := s.pastStart(ctx, bounds.GetLast(), oldest, end)
		if err != nil {
			yield(nil, err)
			return
		}
		for records, err := range s.scan(ctx, from, end) {
			// Producers set the times, which need not rise.
			if !yield(slices.DeleteFunc(records, func(r batch.Record) bool { return r.Timestamp < oldest }), err) {
				return
			}
		}
	}
}

// pastStart returns the offset from which there are last records below end, or a later
// one if no record before that is as new as oldest.
func (s *subscription) pastStart(ctx context.Context, last, oldest, end int64) (floor int64, err error) {
	floor = s.replica.Log().Offsets().Start
	if oldest > math.MinInt64 {
		if floor, err = s.replica.Log().OffsetAt(oldest); err != nil {
			return 0, s.replica.ExplainRead(err)
		}
	}
	if last <= 0 || last >= end-floor {
		return floor, nil
	}
	// An offset may have a tombstone, or nothing. So go back in strides that double
	// until one holds too many records, and then halve.
	for stride, overshot := last, false; last > 0 && end > floor; {
		from, count := max(end-stride, floor), int64(0)
		for records, err := range s.scan(ctx, from, end) {
			if err != nil {
				return 0, err
			}
			if count += int64(len(records)); count > last {
				break
			}
		}
		if count <= last {
			end, last = from, last-count
		}
		if overshot = overshot || end > from; overshot {
			stride = (stride + 1) / 2
		} else {
			stride *= 2
		}
	}
	return end, nil
}

// scan yields the committed records in a range, a run at a time, leaving out
// tombstones and any that retention has taken. It stops after an error.
func (s *subscription) scan(ctx context.Context, from, below int64) iter.Seq2[[]batch.Record, error] {
	return func(yield func([]batch.Record, error) bool) {
		for more := true; more; {
			if from = max(from, s.replica.Log().Offsets().Start); from >= below {
				return
			}
			committed, err := awaitCommitted(ctx, s.replica, below)
			if err = cmp.Or(err, ctx.Err()); err != nil {
				yield(nil, err)
				return
			}
			stored, err := s.replica.Read(from, committed, readSize)
			if errors.Is(err, wire.OffsetOutOfRange) && from < s.replica.Log().Offsets().Start {
				continue
			}
			if stored == nil {
				yield(nil, cmp.Or(err, s.noLongerInLog(from)))
				return
			}
			for run, err := range s.runs(stored.ReadOnlyData(), from, below) {
				records := slices.DeleteFunc(run.records, func(r batch.Record) bool { return r.Value == nil })
				if from, more = run.next, yield(records, err) && err == nil; !more {
					break
				}
			}
			stored.Free()
		}
	}
}
