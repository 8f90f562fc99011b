package state

import (
	"strconv"

	"github.com/google/btree"

	"github.com/leatstream/leat/internal/agent/recon"
	"github.com/leatstream/leat/internal/agent/spec"
)

// A total is what a reduction knows of its members.
type total struct {
	table   *table
	members int
	// reducer is nil for a count.
	reducer reducer
	stale   bool
}

// A reducer is given the members that are numbers, in plain decimal.
type reducer interface {
	add(number string)
	remove(number string)
	// result is canonical Recon, or empty if there is none.
	result() string
}

func newReducer(reduction spec.Reduction) reducer {
	switch reduction {
	case spec.Sum:
		return new(sum)
	case spec.Mean:
		return new(mean)
	case spec.Min, spec.Max:
		return &extreme{greatest: reduction == spec.Max, numbers: btree.NewWithFreeListG(treeDegree, ascending, spareTallyNodes)}
	}
	return nil
}

func (t *total) take(ch change) {
	t.members += ch.growth()
	if t.reducer == nil || ch.old == ch.new {
		return
	}
	if isNumber(ch.old) {
		t.reducer.remove(ch.old)
	}
	if isNumber(ch.new) {
		t.reducer.add(ch.new)
	}
}

func (t *total) result() string {
	if t.reducer == nil {
		return strconv.Itoa(t.members)
	}
	return t.reducer.result()
}

// isNumber needs only the first byte, since no other canonical text begins as a number does.
func isNumber(canonical string) bool {
	return canonical != "" && (canonical[0] == '-' || '0' <= canonical[0] && canonical[0] <= '9')
}

// An extreme keeps its numbers in order, so that it knows the next when the first one goes.
type extreme struct {
	greatest bool
	numbers  *btree.BTreeG[tally]
}

type tally struct {
	// rounded settles most comparisons without a look at the text.
	rounded float64
	number  string
	times   int
}

var spareTallyNodes = btree.NewFreeListG[tally](btree.DefaultFreeListSize)

func ascending(a, b tally) bool {
	if a.rounded != b.rounded || a.number == b.number {
		return a.rounded < b.rounded
	}
	x, _ := recon.Number(a.number) // both were printed by recon
	y, _ := recon.Number(b.number)
	return recon.Compare(x, y) < 0
}

func newTally(number string) tally {
	rounded, _ := strconv.ParseFloat(number, 64) // an infinity keeps the order too
	return tally{rounded, number, 1}
}

func (e *extreme) add(number string) {
	if t, had := e.numbers.ReplaceOrInsert(newTally(number)); had {
		t.times++
		e.numbers.ReplaceOrInsert(t)
	}
}

func (e *extreme) remove(number string) {
	if t, _ := e.numbers.Delete(newTally(number)); t.times > 1 {
		t.times--
		e.numbers.ReplaceOrInsert(t)
	}
}

func (e *extreme) result() string {
	first := e.numbers.Min
	if e.greatest {
		first = e.numbers.Max
	}
	t, _ := first()
	return t.number
}
