package state

import (
	"iter"

	"github.com/google/btree"

	"github.com/leatstream/leat/internal/agent/warp"
)

// A Snapshot is what a lane held at one moment. Reading it holds up nothing.
type Snapshot struct {
	// Keyed is set for a map or a join, which has entries and no Value.
	Keyed bool
	// Value is canonical Recon, and empty if there is none.
	Value   string
	entries *btree.BTreeG[*entry]
}

// Len is the number of entries.
func (s Snapshot) Len() int {
	if s.entries == nil {
		return 0
	}
	return s.entries.Len()
}

// Entries yields keys and values, as canonical Recon, in key order.
func (s Snapshot) Entries(yield func(key, value string) bool) {
	s.ascend(nil, func(e *entry) bool { return yield(e.keyText, e.value) })
}

// Removed yields the keys, as canonical Recon, that a Clear, a Drop or a Take deletes. It
// spends no time on those that stay.
func (s Snapshot) Removed(by warp.Change) iter.Seq[string] {
	return func(yield func(string) bool) {
		var lastKept *entry
		left := s.Len()
		if by.Op == warp.Drop {
			left = min(left, by.N)
		} else if by.Op == warp.Take && by.N > 0 {
			if left -= by.N; left > 0 {
				lastKept = s.beforeLast(left)
			}
		}
		s.ascend(lastKept, func(e *entry) bool { left--; return left >= 0 && yield(e.keyText) })
	}
}

// beforeLast returns the entry before the last n.
func (s Snapshot) beforeLast(n int) (found *entry) {
	s.entries.Descend(func(e *entry) bool { found, n = e, n-1; return n >= 0 })
	return found
}

// ascend visits the entries that come after one, or all if that is nil.
func (s Snapshot) ascend(after *entry, visit func(*entry) bool) {
	switch {
	case s.entries == nil:
	case after == nil:
		s.entries.Ascend(visit)
	default:
		s.entries.AscendGreaterOrEqual(after, func(e *entry) bool { return e == after || visit(e) })
	}
}
