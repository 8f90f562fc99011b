package regex

import (
	"regexp/syntax"
	"slices"
	"strings"
	"unicode/utf8"
)

// These keep the search for clues short, whatever the pattern.
const (
	maxClues     = 64
	maxWindows   = 32
	maxClueSteps = 1000
)

// A clue is a run of up to clueBytes bytes, given as the values that each may have.
type clue []byteSet

type byteSet [256]bool

// chance guesses how often a byte of a record is in s.
func (s *byteSet) chance() (sum float64) {
	for b, in := range s {
		switch {
		case !in:
		case strings.IndexByte(` "etaoinsr`, byte(b)) >= 0:
			sum += 0.05
		case strings.IndexByte(`bcdfghlmpuvwy0123456789:,.-_`, byte(b)) >= 0:
			sum += 0.015
		case b >= ' ' && b < utf8.RuneSelf:
			sum += 0.003
		default:
			sum += 0.0005
		}
	}
	return min(sum, 1)
}

// chance guesses how often one of the clues ends at a given byte.
func chance(clues []clue) (sum float64) {
	for _, c := range clues {
		product := 1.0
		for i := range c {
			product *= c[i].chance()
		}
		sum += product
	}
	return sum
}

// findClues returns clues of which every match of re holds one, and how many bytes
// of the match there can be up to that clue's end. It returns none if it finds none.
func findClues(re *syntax.Regexp) (clues []clue, reach int) {
	branches := sequence(re)
	if len(branches) == 1 && branches[0].Op == syntax.OpAlternate {
		branches = branches[0].Sub
	} else {
		branches = []*syntax.Regexp{re}
	}
	for _, branch := range branches {
		best, lead := bestWindow(sequence(branch))
		if clues = append(clues, best...); best == nil || len(clues) > maxClues {
			return nil, 0
		}
		reach = max(reach, addWidths(lead, clueBytes))
	}
	return clues, reach
}

// bestWindow returns the rarest clues with which some tail of parts must begin, and
// the width of the parts before it.
func bestWindow(parts []*syntax.Regexp) (best []clue, lead int) {
	least, before := 1.0, 0
	for i := range min(len(parts), maxWindows) {
		clues := openings(parts[i:min(len(parts), i+clueBytes+1)])
		if cost := chance(clues); clues != nil {
			if before == unbounded {
				cost *= 4 // a hit sends the DFA back to the start
			}
			if cost < least {
				best, lead, least = clues, before, cost
			}
		}
		before = addWidths(before, width(parts[i]))
	}
	return best, lead
}

// openings returns clues with one of which every match of parts begins, or none.
func openings(parts []*syntax.Regexp) (clues []clue) {
	prog, err := syntax.Compile(&syntax.Regexp{Op: syntax.OpConcat, Sub: parts})
	if err != nil {
		return nil
	}
	steps := 0
	var walk func(pc uint32, path clue) bool
	walk = func(pc uint32, path clue) bool {
		if steps++; steps > maxClueSteps {
			return false
		}
		inst := &prog.Inst[pc]
		switch {
		case inst.Op == syntax.InstMatch || len(path) >= clueBytes:
			clues = append(clues, path[:min(len(path), clueBytes)])
			return len(path) > 0 && len(clues) <= maxClues
		case inst.Op == syntax.InstAlt:
			return walk(inst.Out, path) && walk(inst.Arg, path)
		case inst.Op == syntax.InstCapture, inst.Op == syntax.InstNop, inst.Op == syntax.InstEmptyWidth:
			return walk(inst.Out, path)
		}
		whole, leads := spell(runesOf(inst))
		if leads != (byteSet{}) {
			clues = append(clues, append(slices.Clip(path), leads))
		}
		return whole == nil || walk(inst.Out, slices.Concat(path, whole))
	}
	if !walk(uint32(prog.Start), nil) {
		return nil
	}
	return clues
}

// spell describes a set of runes in bytes: whole covers those as long as the first,
// and leads has the first bytes of the rest.
func spell(ranges []rune) (whole clue, leads byteSet) {
	var buffer [utf8.UTFMax]byte
	for i := 0; i < len(ranges); i += 2 {
		for r, last := ranges[i], ranges[i+1]; r <= last; r++ {
			encoded := utf8.AppendRune(buffer[:0], r)
			if r == utf8.RuneError || r >= utf8.RuneSelf && last-r > 64 {
				// Too many to list, or any byte that is not UTF-8.
				for b := utf8.RuneSelf; b < len(leads); b++ {
					leads[b] = true
				}
				break
			}
			if whole == nil {
				whole = make(clue, len(encoded))
			}
			if len(encoded) != len(whole) {
				leads[encoded[0]] = true
				continue
			}
			for j, b := range encoded {
				whole[j][b] = true
			}
		}
		if leads[utf8.RuneSelf] && ranges[i] >= utf8.RuneSelf {
			break // leads has all that follow
		}
	}
	return whole, leads
}
