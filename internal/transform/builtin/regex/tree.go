package regex

import (
	"regexp/syntax"
	"unicode/utf8"
)

// unbounded is a width beyond that of any text.
const unbounded = 1 << 30

// sequence returns the parts that re matches one after another; there is at least one.
func sequence(re *syntax.Regexp) []*syntax.Regexp {
	var parts []*syntax.Regexp
	var add func(re *syntax.Regexp)
	add = func(re *syntax.Regexp) {
		switch re.Op {
		case syntax.OpConcat, syntax.OpCapture:
			for _, sub := range re.Sub {
				add(sub)
			}
		case syntax.OpLiteral:
			for i := range re.Rune {
				parts = append(parts, &syntax.Regexp{Op: re.Op, Flags: re.Flags, Rune: re.Rune[i : i+1]})
			}
		default:
			parts = append(parts, re)
		}
	}
	add(re)
	return parts
}

// width returns no less than the bytes in any match of a simplified expression.
func width(re *syntax.Regexp) int {
	switch re.Op {
	case syntax.OpStar, syntax.OpPlus:
		return unbounded
	case syntax.OpLiteral:
		return len(re.Rune) * utf8.UTFMax
	case syntax.OpCharClass, syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return utf8.UTFMax
	}
	total := 0
	for _, sub := range re.Sub {
		if re.Op == syntax.OpAlternate {
			total = max(total, width(sub))
		} else {
			total = addWidths(total, width(sub))
		}
	}
	return total
}

func addWidths(a, b int) int { return a + min(b, unbounded-a) }

// instructions estimates the size of re's program without building it. The parser
// has refused sizes that could overflow.
func instructions(re *syntax.Regexp) int {
	total := 1
	if re.Op == syntax.OpLiteral {
		total = len(re.Rune)
	}
	for _, sub := range re.Sub {
		total += instructions(sub)
	}
	if re.Op == syntax.OpRepeat {
		copies := max(re.Min, re.Max, 1)
		total = (total-1)*copies + copies - re.Min // each optional copy has a branch
	}
	return total
}

// trimFront drops what a match need not begin with: a text holds x*y or x+y only
// where it holds y or xy. A search can then start close to a clue.
func trimFront(re *syntax.Regexp) *syntax.Regexp {
	switch re.Op {
	case syntax.OpStar, syntax.OpQuest:
		return &syntax.Regexp{Op: syntax.OpEmptyMatch}
	case syntax.OpPlus, syntax.OpCapture:
		return trimFront(re.Sub[0])
	case syntax.OpAlternate:
		trimmed := &syntax.Regexp{Op: re.Op}
		for _, sub := range re.Sub {
			trimmed.Sub = append(trimmed.Sub, trimFront(sub))
		}
		return trimmed
	case syntax.OpConcat:
		for i, sub := range re.Sub {
			if first := trimFront(sub); first.Op != syntax.OpEmptyMatch || i == len(re.Sub)-1 {
				return &syntax.Regexp{Op: re.Op, Sub: append([]*syntax.Regexp{first}, re.Sub[i+1:]...)}
			}
		}
	}
	return re
}
