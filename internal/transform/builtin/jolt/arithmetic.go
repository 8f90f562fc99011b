package jolt

import (
	"math"
	"math/big"
	"strconv"
	"strings"

	"github.com/leatstream/leat/internal/jsontree"
)

func ifNumber(_ *Runner, value *node) *node {
	if value.Kind() != jsontree.Number {
		return nil
	}
	return value
}

// extreme finds the least or the greatest number. Of equal ones it takes the narrowest type.
func extreme(direction int) function {
	return func(r *Runner, list []member) *node {
		var best number
		var source *node
		for _, element := range list {
			n := r.number(element.Value)
			if n.is == notANumber {
				continue
			}
			if order := n.compare(best); source == nil || order == direction || order == 0 && n.is < best.is {
				best, source = n, element.Value
			}
		}
		if source.Kind() == jsontree.Number {
			return source
		}
		return r.numberNode(best)
	}
}

func abs(r *Runner, value *node) *node {
	n := r.number(value)
	if value.Kind() == jsontree.String || n.is == longType {
		value = r.numberNode(n)
	}
	switch size, negative := strings.CutPrefix(value.Text(), "-"); {
	case value.Kind() != jsontree.Number:
		return nil
	case !negative:
		return value
	case r.longs[value]:
		return r.whole(-n.whole, math.MaxInt64)
	default:
		return r.arena.Number(size)
	}
}

func (r *Runner) total(list []member) (sum float64, count int) {
	for _, element := range list {
		if n := r.number(element.Value); n.is != notANumber {
			sum, count = sum+n.value, count+1
		}
	}
	return sum, count
}

func average(r *Runner, list []member) *node {
	sum, count := r.total(list)
	return r.double(sum / float64(count))
}

func doubleSum(r *Runner, list []member) *node {
	sum, _ := r.total(list)
	return r.double(sum)
}

func wholeSum(maximum int64) function {
	return func(r *Runner, list []member) *node {
		var sum int64
		for _, element := range list {
			n := r.number(element.Value)
			if n.is == notANumber {
				continue
			}
			term, ok := n.within(maximum)
			if !ok || (sum+term < sum) != (term < 0) {
				return nil
			}
			sum += term
		}
		return r.whole(sum, maximum)
	}
}

// subtract takes two numbers of exactly that type.
func subtract(wanted numberType) function {
	return func(r *Runner, list []member) *node {
		if len(list) != 2 {
			return nil
		}
		a, b := r.strictNumber(list[0].Value), r.strictNumber(list[1].Value)
		switch difference := a.whole - b.whole; {
		case a.is != wanted || b.is != wanted || (difference > a.whole) != (b.whole < 0):
			return nil
		case wanted == intType:
			return r.whole(difference, math.MaxInt32)
		case wanted == longType:
			return r.whole(difference, math.MaxInt64)
		}
		return r.double(a.value - b.value)
	}
}

// quotient is not finite unless the list is two numbers that can be divided.
func (r *Runner) quotient(list []member) number {
	if len(list) != 2 {
		return number{}
	}
	a, b := r.number(list[0].Value), r.number(list[1].Value)
	if !a.finite() || !b.finite() {
		return number{}
	}
	return number{is: doubleType, value: a.value / b.value}
}

func divide(r *Runner, list []member) *node { return r.numberNode(r.quotient(list)) }

// maxPlaces is more digits than a float64 has on either side of its point.
const maxPlaces = 1100

// divideAndRound rounds the exact binary quotient, with halves away from zero.
func divideAndRound(r *Runner, args []member) *node {
	head, list := headAndList(args)
	wanted, quotient := r.strictNumber(head), r.quotient(list)
	if wanted.is != intType || !quotient.finite() {
		return nil
	}
	places := min(max(wanted.whole, -maxPlaces), maxPlaces)
	_, exponent := math.Frexp(quotient.value)
	r.spend(128 + 8*int(max(places, -places)) + 2*max(exponent, -exponent))
	scale, _ := new(big.Rat).SetString("1e" + strconv.FormatInt(places, 10))
	exact := new(big.Rat).SetFloat64(quotient.value)
	exact.SetString(exact.Mul(exact, scale).FloatString(0))
	rounded, _ := exact.Quo(exact, scale).Float64()
	return r.double(rounded)
}

func toWhole(maximum int64) conversion {
	return func(r *Runner, value *node) *node {
		whole, ok := r.number(value).within(maximum)
		if !ok {
			return nil
		}
		return r.whole(whole, maximum)
	}
}

func toDouble(r *Runner, value *node) *node {
	n := r.number(value)
	if n.is == notANumber {
		return nil
	}
	return r.double(n.value)
}
