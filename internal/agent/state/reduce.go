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
	numbers  *btree.BTreeG[*tally]
}

type tally struct {
	number recon.Value
	times  int
}

var spareTallyNodes = btree.NewFreeListG[*tally](btree.DefaultFreeListSize)

func ascending(a, b *tally) bool { return recon.Compare(a.number, b.number) < 0 }

func newTally(number string) *tally {
	value, _ := recon.Number(number) // it was printed by recon
	return &tally{value, 1}
}

func (e *extreme) add(number string) {
	t := newTally(number)
	if old, had := e.numbers.ReplaceOrInsert(t); had {
		t.times += old.times
	}
}

func (e *extreme) remove(number string) {
	t, _ := e.numbers.Get(newTally(number))
	if t.times--; t.times == 0 {
		e.numbers.Delete(t)
	}
}

func (e *extreme) result() string {
	first := e.numbers.Min
	if e.greatest {
		first = e.numbers.Max
	}
	if t, ok := first(); ok {
		return t.number.Text()
	}
	return ""
}
