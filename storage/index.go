package storage

import (
	"math"
	"slices"
	"sort"

	"github.com/leatstream/leat/internal/batch"
)

const (
	// indexInterval is how many bytes of small batches share an index entry.
	indexInterval = 64 << 10
	// cachedIndexes is how many sealed segments' indexes a store keeps in memory.
	cachedIndexes = 128
)

// An indexEntry is a place between two batches of a segment.
type indexEntry struct {
	offset int64
	at     int64 // in bytes
	newest int64 // the latest timestamp before it in the segment
}

// An index finds offsets and times in a segment. Entries are only ever added,
// so a copy of an index stays valid.
type index struct {
	entries []indexEntry // never empty
	tip     indexEntry   // where the indexed batches end
	gaps    []Span       // damaged offsets below the tip, each with an entry on both sides
}

func newIndex(base int64) *index {
	first := indexEntry{offset: base, newest: math.MinInt64}
	return &index{entries: []indexEntry{first}, tip: first}
}

// add indexes the batch at the tip. A large one gets an entry on both sides,
// so that it is read only by those who want it.
func (x *index) add(b batch.Batch) {
	if len(b) >= indexInterval {
		x.markTip()
	}
	x.tip = indexEntry{offset: b.NextOffset(), at: x.tip.at + int64(len(b)), newest: max(x.tip.newest, b.MaxTimestamp())}
	if x.tip.at-x.entries[len(x.entries)-1].at >= indexInterval {
		x.markTip()
	}
}

// skipTo moves the tip past damaged bytes.
func (x *index) skipTo(offset, at int64) {
	x.gaps = append(x.gaps, Span{x.tip.offset, offset})
	x.markTip()
	x.tip.offset, x.tip.at = offset, at
	x.markTip()
}

// upTo returns the index as it was when its tip was at an entry's offset.
func (x *index) upTo(offset int64) index {
	if offset == x.tip.offset {
		return *x
	}
	n := sort.Search(len(x.entries), func(i int) bool { return x.entries[i].offset > offset })
	gaps := slices.DeleteFunc(slices.Clone(x.gaps), func(gap Span) bool { return gap.Base >= offset })
	return index{entries: slices.Clip(x.entries[:n]), tip: x.entries[n-1], gaps: gaps}
}

// resume adds what old has from offset on, where one of its gaps ends.
func (x *index) resume(old index, offset int64) {
	if after, _ := old.aroundOffset(offset); x.tip.offset < offset {
		x.skipTo(offset, after.at)
	}
	x.markTip()
	newest := x.tip.newest
	for _, entry := range old.entries {
		if entry.offset > offset {
			x.entries = append(x.entries, indexEntry{entry.offset, entry.at, max(entry.newest, newest)})
		}
	}
	for _, gap := range old.gaps {
		if gap.Base >= offset {
			x.gaps = append(x.gaps, gap)
		}
	}
	x.tip = indexEntry{old.tip.offset, old.tip.at, max(old.tip.newest, newest)}
}

func (x *index) markTip() {
	if x.entries[len(x.entries)-1].at < x.tip.at {
		x.entries = append(x.entries, x.tip)
	}
}

// around returns the last entry that is not past and the first that is, with
// the tip as the final entry. Once past is true it must stay so.
func (x *index) around(past func(indexEntry) bool) (before, after indexEntry) {
	if !past(x.tip) {
		return x.tip, x.tip
	}
	i := sort.Search(len(x.entries), func(i int) bool { return past(x.entries[i]) })
	before, after = x.entries[max(i-1, 0)], x.tip
	if i < len(x.entries) {
		after = x.entries[i]
	}
	return before, after
}

// aroundOffset returns the entries between which offset lies.
func (x *index) aroundOffset(offset int64) (before, after indexEntry) {
	return x.around(func(e indexEntry) bool { return e.offset > offset })
}

// encode puts the tip first, where it can be read without the rest.
func (x *index) encode(e *encoder) {
	e.ints(x.tip.offset, x.tip.at, x.tip.newest)
	e.count(len(x.entries))
	for _, entry := range x.entries {
		e.ints(entry.offset, entry.at, entry.newest)
	}
}

func decodeIndex(d *decoder) *index {
	x := &index{tip: decodeIndexEntry(d), entries: decodeList(d, decodeIndexEntry)}
	if len(x.entries) == 0 {
		d.fail()
	}
	return x
}

func decodeIndexEntry(d *decoder) indexEntry { return indexEntry{d.int(), d.int(), d.int()} }
