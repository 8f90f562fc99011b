package jolt

import (
	"math"

	"github.com/leatstream/leat/internal/jsontree"
)

// A function has at least one argument, and returns nil if they do not suit it.
type function func(r *Runner, args []member) *node

// A conversion is a function of one value.
type conversion func(r *Runner, value *node) *node

var functions = map[string]function{
	"toLower":   each(toLower),
	"toUpper":   each(toUpper),
	"trim":      each(trimmed),
	"concat":    ofList(concat, nil),
	"join":      join,
	"split":     split,
	"substring": ofList(substring, nil),
	"leftPad":   padded(true),
	"rightPad":  padded(false),

	"min":            ofList(extreme(-1), ifNumber),
	"max":            ofList(extreme(+1), ifNumber),
	"abs":            each(abs),
	"avg":            ofList(average, nil),
	"intSum":         ofList(wholeSum(math.MaxInt32), nil),
	"longSum":        ofList(wholeSum(math.MaxInt64), nil),
	"doubleSum":      ofList(doubleSum, nil),
	"intSubtract":    ofList(subtract(intType), nil),
	"longSubtract":   ofList(subtract(longType), nil),
	"doubleSubtract": ofList(subtract(doubleType), nil),
	"divide":         ofList(divide, nil),
	"divideAndRound": divideAndRound,

	"toInteger": each(toWhole(math.MaxInt32)),
	"toLong":    each(toWhole(math.MaxInt64)),
	"toDouble":  each(toDouble),
	"toBoolean": each(toBoolean),
	"toString":  each(toString),

	"firstElement": ofList(func(_ *Runner, list []member) *node { return list[0].Value }, nil),
	"lastElement":  ofList(func(_ *Runner, list []member) *node { return list[len(list)-1].Value }, nil),
	"elementAt":    elementAt,
	"toList":       ofList(toList, func(r *Runner, value *node) *node { return r.array(member{Value: value}) }),
	"sort":         ofList(sorted, func(_ *Runner, value *node) *node { return value }),
	"size":         size,

	"squashNulls":            ofWhole(squashNulls),
	"recursivelySquashNulls": ofWhole(squashNullsDeeply),
	"squashDuplicates":       ofWhole(squashDuplicates),

	"isPresent": passIf(func(*node) bool { return true }),
	"notNull":   passIf(func(value *node) bool { return value != null }),
	"isNull":    passIf(isNull),
	"noop":      passIf(func(*node) bool { return false }),
}

// spread takes a lone array for the arguments themselves.
func spread(args []member) []member {
	if len(args) == 1 && args[0].Value.Kind() == jsontree.Array {
		return args[0].Value.Members()
	}
	return args
}

// ofList makes a function of several arguments, or of an array that is not empty.
// A lone value other than null goes to single, if there is one.
func ofList(several function, single conversion) function {
	return func(r *Runner, args []member) *node {
		switch first := args[0].Value; {
		case len(args) > 1 || first.Kind() == jsontree.Array && first.Len() > 0:
			return several(r, spread(args))
		case single == nil || first == null || first.Kind() == jsontree.Array:
			return nil
		default:
			return single(r, first)
		}
	}
}

// each makes a function that converts a value, or all of a list.
func each(convert conversion) function {
	return ofList(func(r *Runner, list []member) *node { return r.convertAll(list, convert) }, convert)
}

// convertAll keeps the elements that do not convert as they are.
func (r *Runner) convertAll(list []member, convert conversion) *node {
	results := r.array(list...)
	for i, element := range list {
		r.spend(1)
		if converted := convert(r, element.Value); converted != nil {
			results.Members()[i].Value = converted
		}
	}
	return results
}

// ofWhole makes a function that takes a list as one value.
func ofWhole(convert conversion) function {
	several := ofList(func(r *Runner, list []member) *node { return convert(r, r.array(list...)) }, convert)
	return func(r *Runner, args []member) *node {
		if len(args) == 1 && args[0].Value.Len() > 0 {
			return convert(r, args[0].Value)
		}
		return several(r, args)
	}
}

// headAndList divides arguments into a setting and the list that it applies to.
// The head is nil if there is no such list.
func headAndList(args []member) (head *node, list []member) {
	args = spread(args)
	if len(args) < 2 || len(args) == 2 && args[1].Value.Kind() != jsontree.Array {
		return nil, nil
	}
	return args[0].Value, spread(args[1:])
}

func passIf(test func(*node) bool) function {
	return func(_ *Runner, args []member) *node {
		if !test(args[0].Value) {
			return nil
		}
		return args[0].Value
	}
}
