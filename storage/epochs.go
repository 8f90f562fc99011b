package storage

import (
	"math"
	"slices"
	"sort"

	"github.com/leatstream/leat/internal/batch"
)

// noEpoch stands for the epoch of an offset that a log does not hold.
const noEpoch = -1

type epochStart struct {
	epoch  int32
	offset int64
}

// An epochTable lists where each leader epoch begins in a log. A batch's
// checksum leaves its epoch out, so the table is what vouches for it. Tables
// are shared, and so never changed in place.
type epochTable []epochStart

// upTo counts the epochs that begin at or below offset.
func (t epochTable) upTo(offset int64) int {
	return sort.Search(len(t), func(i int) bool { return t[i].offset > offset })
}

func (t epochTable) at(offset int64) int32 { return t.below(offset + 1).latest() }

func (t epochTable) latest() int32 {
	if len(t) == 0 {
		return noEpoch
	}
	return t[len(t)-1].epoch
}

// with returns the table after a batch of that epoch is added at offset.
func (t epochTable) with(epoch int32, offset int64) epochTable {
	if len(t) > 0 && epoch <= t.latest() {
		return t
	}
	return append(slices.Clip(t), epochStart{epoch, offset})
}

// below returns the part of the table that describes offsets below end.
func (t epochTable) below(end int64) epochTable { return t[:t.upTo(end-1)] }

// from returns the part of the table that describes start and later offsets.
func (t epochTable) from(start int64) epochTable { return t[max(t.upTo(start)-1, 0):] }

// gaps covers some offsets with as few empty batches as their epochs allow.
func (t epochTable) gaps(s Span) (gaps []batch.Batch) {
	for s.Base < s.End {
		count := min(s.End-s.Base, math.MaxInt32)
		if later := t[t.upTo(s.Base):]; len(later) > 0 {
			count = min(count, later[0].offset-s.Base)
		}
		gaps, s.Base = append(gaps, batch.Empty(s.Base, int32(count), t.at(s.Base))), s.Base+count
	}
	return gaps
}

func (t epochTable) encode(e *encoder) {
	e.count(len(t))
	for _, start := range t {
		e.ints(int64(start.epoch), start.offset)
	}
}

func decodeEpochs(d *decoder) epochTable {
	return decodeList(d, func(d *decoder) epochStart { return epochStart{int32(d.int()), d.int()} })
}

func (l *Log) epochTable() epochTable {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.epochs
}

// EpochAt returns the leader epoch of the record at offset, or -1 if the log
// does not hold that offset.
func (l *Log) EpochAt(offset int64) int32 {
	l.mu.Lock()
	defer l.mu.Unlock()
	if offset < l.start || offset >= l.appended.offset {
		return noEpoch
	}
	return l.epochs.at(offset)
}

// EpochBefore returns the leader epoch of the record before offset, or -1. It knows
// that of the record before the log's first batch too.
func (l *Log) EpochBefore(offset int64) int32 {
	l.mu.Lock()
	defer l.mu.Unlock()
	if offset < l.segments[0].base || offset > l.appended.offset {
		return noEpoch
	}
	return l.epochs.at(offset - 1)
}

// EpochEnd returns the log's greatest epoch that is not above the given one,
// and the offset after that epoch's last record. If there is none, it returns
// -1 and the log's start.
func (l *Log) EpochEnd(epoch int32) (found int32, end int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	end = l.appended.offset
	for _, start := range slices.Backward(l.epochs) {
		if start.epoch <= epoch {
			return start.epoch, end
		}
		end = start.offset
	}
	return noEpoch, l.start
}
