package jolt

import (
	"cmp"
	"math"
	"strconv"
	"strings"

	"github.com/leatstream/leat/internal/jsontree"
)

// numberType is the type that Java gives a number. Several functions depend on it.
type numberType uint8

const (
	notANumber numberType = iota
	intType
	longType
	hugeType // an integer of more than 64 bits
	doubleType
)

type number struct {
	is     numberType
	whole  int64   // of an int or a long
	value  float64 // of any, as near as it gets
	digits string  // of a huge one
}

// parseNumber reads a JSON number, or one of the looser forms that Java accepts in text.
func parseNumber(text string) number {
	if isInteger(text) {
		whole, err := strconv.ParseInt(text, 10, 64)
		switch {
		case err != nil:
			value, _ := strconv.ParseFloat(text, 64) // infinite if out of range
			digits := strings.TrimLeft(text, "+-0")
			if value < 0 {
				digits = "-" + digits
			}
			return number{is: hugeType, value: value, digits: digits}
		case whole == int64(int32(whole)):
			return number{is: intType, whole: whole, value: float64(whole)}
		}
		return number{is: longType, whole: whole, value: float64(whole)}
	}
	text = trim(text)
	switch suffix := strings.TrimLeft(text, "0123456789+-.eE"); suffix {
	case "", "d", "D", "f", "F":
		if value, err := strconv.ParseFloat(strings.TrimSuffix(text, suffix), 64); err == nil || math.IsInf(value, 0) {
			return number{is: doubleType, value: value}
		}
	}
	return number{}
}

// number reads a number, or a string that holds one.
func (r *Runner) number(value *node) number {
	if value.Kind() != jsontree.Number && value.Kind() != jsontree.String {
		r.spend(1)
		return number{}
	}
	text := value.Text()
	r.spend(stepsPerNumber + len(text)/4)
	n := parseNumber(text)
	if size := math.Abs(n.value); n.is >= hugeType && (size > 1e40 || size < 1e-40 && strings.ContainsAny(text, "123456789")) {
		r.spend(stepsPerExtremeNumber)
	}
	if r.longs[value] {
		n.is = longType
	}
	return n
}

const (
	stepsPerNumber        = 4
	stepsPerExtremeNumber = 2000 // strconv may have to work through hundreds of digits
)

// strictNumber is number for a function that takes no strings.
func (r *Runner) strictNumber(value *node) number {
	if value.Kind() != jsontree.Number {
		return number{}
	}
	return r.number(value)
}

// index reads an argument that must be an int, and returns -1 for any other.
func (r *Runner) index(value *node) int {
	if n := r.strictNumber(value); n.is == intType {
		return int(n.whole)
	}
	return -1
}

func (n number) finite() bool {
	return n.is != notANumber && !math.IsInf(n.value, 0) && !math.IsNaN(n.value)
}

// within returns the whole part of n, if a signed integer with that maximum can hold it.
func (n number) within(maximum int64) (int64, bool) {
	whole, ok := n.whole, n.is == intType || n.is == longType
	if n.is == doubleType && math.Abs(n.value) < 1<<63 {
		whole, ok = int64(n.value), true
	}
	return whole, ok && -maximum-1 <= whole && whole <= maximum
}

func (n number) compare(m number) int {
	switch {
	case n.value != m.value || n.is == doubleType || m.is == doubleType:
		return cmp.Compare(n.value, m.value)
	case n.is != hugeType && m.is != hugeType:
		return cmp.Compare(n.whole, m.whole)
	}
	return cmp.Or(cmp.Compare(len(n.digits), len(m.digits)), strings.Compare(n.digits, m.digits)) * cmp.Compare(n.value, 0)
}

// append spells n as Java does.
func (n number) append(dst []byte) []byte {
	switch n.is {
	case hugeType:
		return append(dst, n.digits...)
	case intType, longType:
		return strconv.AppendInt(dst, n.whole, 10)
	}
	return jsontree.AppendJavaDouble(dst, n.value)
}

// numberNode returns nil for what JSON cannot hold.
func (r *Runner) numberNode(n number) *node {
	if !n.finite() {
		return nil
	}
	r.spend(stepsPerNumber)
	var buffer [32]byte
	result := r.arena.Number(r.arena.Text(n.append(buffer[:0])))
	if n.is == longType && n.whole == int64(int32(n.whole)) {
		if r.longs == nil {
			r.longs = map[*node]bool{}
		}
		r.longs[result] = true
	}
	return result
}

func (r *Runner) double(value float64) *node {
	return r.numberNode(number{is: doubleType, value: value})
}

// whole returns an int or a long, by the maximum of its type, or nil if it does not fit.
func (r *Runner) whole(value, maximum int64) *node {
	n := number{is: longType, whole: value}
	if maximum == math.MaxInt32 {
		n.is = intType
	}
	if _, ok := n.within(maximum); !ok {
		return nil
	}
	return r.numberNode(n)
}

// scalarText is the text of a scalar as Java has it, where 1.50 is "1.5".
func (r *Runner) scalarText(value *node) string {
	text := value.Text()
	if value.Kind() != jsontree.Number {
		return text
	}
	n := r.number(value)
	if !n.finite() {
		return text
	}
	var buffer [32]byte
	return r.arena.Text(n.append(buffer[:0]))
}
