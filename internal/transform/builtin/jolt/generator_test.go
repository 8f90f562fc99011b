//go:build interop

package jolt_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
)

// A generator writes JSON text from few enough keys that specs and documents meet.
// It keeps clear of the differences that docs/jolt.md lists.
type generator struct{ *rand.Rand }

func (g generator) oneOf(choices ...string) string { return choices[g.IntN(len(choices))] }

// several joins from least to most results of next.
func (g generator) several(least, most int, separator string, next func() string) string {
	parts := make([]string, least+g.IntN(most-least+1))
	for i := range parts {
		parts[i] = next()
	}
	return strings.Join(parts, separator)
}

func (g generator) object(least, most int, next func() (key, value string)) string {
	return "{" + g.several(least, most, ",", func() string {
		key, value := next()
		return strconv.Quote(key) + ":" + value
	}) + "}"
}

func (g generator) name() string {
	return g.oneOf("a", "a", "a", "b", "b", "c", "0", "1", "a-b", "a-1-é", "b-a-c-a", "~t", "x.y", "true")
}

func (g generator) pattern() string {
	return g.oneOf("*", "*", "*", "a*", "*a", "*-*", "a-*", "*-*-*", "b*-*a")
}

func (g generator) scalar() string {
	return g.oneOf(`null`, `null`, `true`, `false`, `0`, `1`, `2`, `-7`, `1.0`, `5.50`, `-4.25`, `"a"`, `"b"`, `"1"`, `""`, `"a-b"`, `" Aß "`, `"TRUE"`)
}

func (g generator) document(depth int) string {
	switch roll := g.IntN(6) + depth; {
	case depth == 0 || roll < 4:
		return g.scalar()
	case g.IntN(3) == 0:
		return "[" + g.several(0, 4, ",", func() string { return g.document(depth - 1) }) + "]"
	}
	return g.object(depth-1, 5, func() (string, string) { return g.name(), g.document(depth - 1) })
}

func (g generator) trial() trial {
	if g.IntN(4) == 0 {
		return g.functionTrial()
	}
	steps := g.several(1, 1+g.IntN(2), ",", func() string {
		root := []int{0, 0}
		switch name := g.oneOf("shift", "shift", "shift", "shift", "default", "remove", "cardinality", "sort", "overwrite", "default-beta", "define"); name {
		case "shift":
			return step(name, g.shift(root))
		case "default":
			return step(name, g.defaults(3, g.IntN(5) == 0)) + "," + step("sort", "{}")
		case "cardinality":
			return step(name, g.cardinality(3)) + "," + step("sort", "{}")
		case "remove", "sort":
			return step(name, g.remove(3))
		default:
			return step("modify-"+strings.TrimSuffix(name, "-beta")+"-beta", g.modify(root))
		}
	})
	return trial{[]byte("[" + steps + "]"), []byte(g.document(3)), []byte(`{"a":` + g.document(2) + `,"b":"c"}`)}
}

func (g generator) plainKey() string {
	return g.oneOf(g.name(), g.name(), g.pattern(), g.pattern(), g.name()+"|"+g.name())
}

// capturesOf is the fewest captures that any alternative of key has.
func capturesOf(key string) int {
	if key == "*" {
		return 0
	}
	return strings.Count(key, "*")
}

// reference refers to one of the open levels, each given by its number of captures.
func (g generator) reference(sign string, levels []int) string {
	up := min(g.IntN(len(levels)), g.IntN(len(levels)))
	if capture := g.IntN(levels[len(levels)-1-up] + 1); capture > 0 || g.IntN(4) == 0 {
		return fmt.Sprintf("%s(%d,%d)", sign, up, capture)
	}
	return sign + strings.TrimPrefix(strconv.Itoa(up), g.oneOf("", "0"))
}

func (g generator) lookup(levels []int) string {
	up := strconv.Itoa(g.IntN(len(levels)))
	path := g.oneOf("a", "b", "a", "b", "a.b", "a[0]", "[1]", "&"+up, "a[&"+up+"]", `x\.y`, "0")
	return g.oneOf("@("+up+","+path+")", "@(1,"+path+")", "@(1,"+path+")", "@("+up+")", "@"+up, "@a", "@(b.a)")
}

func (g generator) path(levels []int) string {
	return strings.TrimPrefix(g.several(0, 3, "", func() string {
		amp := g.reference("&", levels)
		return g.oneOf(".a", ".b", ".c", "."+amp, "."+amp, ".p-"+amp+"-"+g.reference("&", levels), "."+g.lookup(levels), g.oneOf(`.x\.y`, `.\@\[`, `.a\\\\`),
			"[]", g.oneOf("[0]", ".[2]"), "["+amp+"]", "[#"+strconv.Itoa(g.IntN(len(levels)))+"]", "[@(1,"+g.oneOf("a", "b")+")]")
	}), ".")
}

func (g generator) shift(levels []int) string {
	return g.object(1, 3, func() (string, string) {
		key := g.oneOf(g.plainKey(), g.plainKey(), g.plainKey(), g.plainKey(), "*", g.oneOf("", "a-")+g.reference("&", levels),
			g.oneOf("@", g.reference("$", levels), "#a", "#(1)", g.lookup(levels), g.lookup(levels)))
		inner := append(slices.Clone(levels), capturesOf(key))
		if key[0] == '@' {
			inner[len(levels)] = levels[len(levels)-1]
		}
		path := func() string { return strconv.Quote(g.path(inner)) }
		if len(levels) < 3+g.IntN(3) && key != "@" && key[0] != '$' && g.IntN(3) > 0 {
			return key, g.shift(inner)
		}
		return key, g.oneOf(path(), path(), path(), path(), "["+g.several(0, 2, ",", path)+"]", "null")
	})
}

func (g generator) defaults(depth int, indexed bool) string {
	marked := g.IntN(4) == 0 // for all alike, as Java has no order for "a" and "a[]"
	return g.object(0, 3, func() (string, string) {
		key := g.oneOf(g.name(), g.name(), "*", "a|b", "b|a|c", "b|c")
		if indexed {
			key = g.oneOf("0", "1", "3", "*", "0|2", "1|0|5")
		}
		if marked {
			key += "[]"
		}
		if depth > 1 && g.IntN(2) == 0 {
			return key, g.defaults(depth-1, marked)
		}
		return key, g.oneOf(g.scalar(), g.scalar(), `[{"a":null}]`)
	})
}

func (g generator) remove(depth int) string {
	return g.object(1, 3, func() (string, string) {
		if depth > 1 && g.IntN(2) == 0 {
			return g.plainKey(), g.remove(depth - 1)
		}
		return g.plainKey(), `""`
	})
}

func (g generator) cardinality(depth int) string {
	pattern := g.pattern() // Java cannot rank two
	return g.object(1, 3, func() (string, string) {
		if depth > 1 && g.IntN(2) == 0 {
			return g.oneOf(g.name(), pattern), g.cardinality(depth - 1)
		}
		return g.oneOf(g.name(), g.name(), pattern, "@"), g.oneOf(`"ONE"`, `"MANY"`)
	})
}

func (g generator) modify(levels []int) string {
	indexed := g.IntN(4) == 0
	return g.object(1, 3, func() (string, string) {
		key := g.plainKey()
		if indexed {
			key = g.oneOf("[0]", "[1]", "[3]", "*")
		}
		inner := append(slices.Clone(levels), capturesOf(key))
		key = g.oneOf("", "", "", "", "+", "~", "_") + key + g.oneOf("", "", "", "?")
		if len(levels) < 4 && g.IntN(2) == 0 {
			return key, g.modify(append(slices.Clone(levels), 0)) // Java forgets the captures of an array's key
		}
		operand := func() string {
			return g.oneOf(g.lookup(inner), g.lookup(inner), "@(9,a)", "^a", "^a[0]", "^a."+g.reference("&", inner), "^@(1,a)", "1", "'-'")
		}
		leaf := func() string {
			name := g.oneOf("concat", "join", "size", "toUpper", "toString", "firstElement", "elementAt", "intSum", "notNull", "isPresent", "isNull", "unknown")
			return g.oneOf(g.scalar(), g.oneOf("{}", "[]"), strconv.Quote(operand()), `"=`+name+`"`, `"=`+g.oneOf("squashNulls", "recursivelySquashNulls")+`"`,
				strconv.Quote("="+name+"("+g.several(1, 3, ",", operand)+")"))
		}
		return key, g.oneOf(leaf(), leaf(), "["+leaf()+","+leaf()+"]")
	})
}
