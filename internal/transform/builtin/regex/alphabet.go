package regex

import (
	"regexp/syntax"
	"slices"
	"unicode"
)

// nearRunes, which are those of one or two bytes, find their class without a search.
const nearRunes = 0x800

// An alphabet sorts runes into the classes that a program cannot tell apart.
type alphabet struct {
	near    [nearRunes]uint32
	starts  []rune   // of runs of runes, ascending from 0
	classes []uint32 // of those runs
	size    int
	words   bool // the program looks for the edges of words
}

func newAlphabet(prog *syntax.Prog) alphabet {
	a := alphabet{starts: []rune{0}}
	sets := [][]rune{{'\n', '\n'}}
	seen := map[*rune]bool{} // the copies of a repeat share their runes
	for i := range prog.Inst {
		inst := &prog.Inst[i]
		if len(inst.Rune) > 0 && !seen[&inst.Rune[0]] {
			seen[&inst.Rune[0]] = true
			sets = append(sets, runesOf(inst))
		}
		if inst.Op == syntax.InstEmptyWidth && syntax.EmptyOp(inst.Arg)&wordEdges != 0 {
			a.words = true
		}
	}
	if a.words {
		sets = append(sets, wordRanges())
	}
	for _, set := range sets {
		for i := 0; i < len(set); i += 2 {
			a.starts = append(a.starts, set[i], set[i+1]+1)
		}
	}
	slices.Sort(a.starts)
	a.starts = slices.Clone(slices.Compact(a.starts))
	a.classify(sets)
	for r := range a.near {
		a.near[r] = a.classes[a.run(rune(r))]
	}
	return a
}

// classify has each set split the classes that it cuts across.
func (a *alphabet) classify(sets [][]rune) {
	a.classes = make([]uint32, len(a.starts))
	renamed, last := map[uint32]uint32{}, uint32(0)
	rename := func(class *uint32) {
		if _, ok := renamed[*class]; !ok {
			last++
			renamed[*class] = last
		}
		*class = renamed[*class]
	}
	for _, set := range sets {
		for i := 0; i < len(set); i += 2 {
			for run := a.run(set[i]); a.starts[run] <= set[i+1]; run++ {
				rename(&a.classes[run])
			}
		}
		renamed = map[uint32]uint32{}
	}
	last = 0 // once more, to close the gaps; class 0 is left for the end of the text
	for run := range a.classes {
		rename(&a.classes[run])
	}
	a.size = int(last) + 1
}

func (a *alphabet) run(r rune) int {
	i, exact := slices.BinarySearch(a.starts, r)
	if !exact {
		i--
	}
	return i
}

func (a *alphabet) class(r rune) uint32 {
	if r < nearRunes {
		return a.near[r]
	}
	return a.classes[a.run(r)]
}

// runesOf returns what an instruction consumes, as pairs of first and last runes.
func runesOf(inst *syntax.Inst) []rune {
	if len(inst.Rune) != 1 {
		return inst.Rune
	}
	literal := inst.Rune[0]
	ranges := []rune{literal, literal}
	if syntax.Flags(inst.Arg)&syntax.FoldCase != 0 {
		for r := unicode.SimpleFold(literal); r != literal; r = unicode.SimpleFold(r) {
			ranges = append(ranges, r, r)
		}
	}
	return ranges
}
