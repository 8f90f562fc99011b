package regex

import (
	"encoding/binary"
	"regexp/syntax"
	"slices"
	"unicode"
)

const wordEdges = syntax.EmptyWordBoundary | syntax.EmptyNoWordBoundary

// A side is what assertions need to know of the rune before or after them.
type side byte

const (
	edge side = iota
	newline
	word
	other
	sides
)

// standIns show a side to package syntax, which knows only ASCII words.
var standIns = [sides]rune{edge: -1, newline: '\n', word: 'a', other: ' '}

func (d *dfa) sideOf(r rune) side {
	switch {
	case r < 0:
		return edge
	case r == '\n':
		return newline
	case d.alphabet.words && unicode.Is(wordTable(), r):
		return word
	}
	return other
}

// advance moves the threads of key, and a new one, over r and into d.key. It reports
// whether one of them has matched before r.
func (d *dfa) advance(key string, r rune) (found bool) {
	after := d.sideOf(r)
	holds := syntax.EmptyOpContext(standIns[key[0]], standIns[after])
	stack, visited, moved := d.stack[:0], d.visited[:0], d.moved[:0]
	for i := 1; i < len(key); i += 4 {
		stack = append(stack, binary.LittleEndian.Uint32([]byte(key[i:i+4])))
	}
	stack = append(stack, uint32(d.prog.Start))
	for len(stack) > 0 && !found {
		pc := stack[len(stack)-1]
		if stack = stack[:len(stack)-1]; d.seen[pc] {
			continue
		}
		d.seen[pc], visited = true, append(visited, pc)
		switch inst := &d.prog.Inst[pc]; inst.Op {
		case syntax.InstMatch:
			found = true
		case syntax.InstAlt, syntax.InstAltMatch:
			stack = append(stack, inst.Arg, inst.Out)
		case syntax.InstCapture, syntax.InstNop:
			stack = append(stack, inst.Out)
		case syntax.InstEmptyWidth:
			if syntax.EmptyOp(inst.Arg)&^holds == 0 {
				stack = append(stack, inst.Out)
			}
		default:
			if inst.MatchRune(r) {
				moved = append(moved, inst.Out)
			}
		}
	}
	for _, pc := range visited {
		d.seen[pc] = false
	}
	slices.Sort(moved) // so that the same threads make the same state
	d.key = append(d.key[:0], byte(after))
	for _, pc := range slices.Compact(moved) {
		d.key = binary.LittleEndian.AppendUint32(d.key, pc)
	}
	d.stack, d.visited, d.moved = stack, visited, moved
	d.work += stateWork + len(visited) + len(moved)
	return found
}
