//go:build interop

package jolt_test

import (
	"fmt"
	"strconv"
	"strings"
)

// signatures give each function the arguments that suit it: s for text, n for a number,
// i for an int, l for a long, d for a double, c for a character, r for a regex, v for any.
var signatures = strings.Fields(`toLower:s toUpper:s trim:s concat:vvv join:cvvv split:rs split:rs split:rss substring:sii leftPad:sic rightPad:sic
	min:nnn max:nnn abs:n avg:nnn intSum:nnn longSum:nln doubleSum:ndn intSubtract:ii longSubtract:ll doubleSubtract:dd divide:dn divideAndRound:idn
	toInteger:n toLong:n toDouble:n toBoolean:v toString:v toString:d firstElement:vv lastElement:vv elementAt:ivv toList:v sort:sss sort:iii sort:ddd
	size:v size:s squashNulls:v recursivelySquashNulls:v squashDuplicates:vvvv squashDuplicates:nnnn isPresent:v notNull:v isNull:v noop:v`)

func (g generator) argument(kind rune) string {
	switch kind {
	case 's':
		return strconv.Quote(g.several(0, 6, "", func() string { return g.oneOf("a", "b", "B", ",", ",", " ", ".", "1", "ß", "é", "\n", "ＡΣ ") }))
	case 'n':
		return g.oneOf(g.argument('i'), g.argument('i'), `5.5`, `-4.25`, `2.0`, `1.5e8`, `"07"`, `" 8 "`, `"9.5f"`, `"-.65e1"`, `"0x1"`, `"1_0"`, `"e"`)
	case 'i':
		return strconv.Itoa(g.IntN(6) - 1)
	case 'l':
		return g.oneOf("9007199254740993", "-3000000000", "2147483648")
	case 'd':
		return fmt.Sprintf("%d.%de%d", g.IntN(19)-9, g.IntN(1000), g.IntN(16)-7)
	case 'c':
		return g.oneOf(`"-"`, `"é"`, `"0"`, `""`, `", "`)
	case 'r':
		return strconv.Quote(g.oneOf(",", "", " ", ".", `\.`, `\s+`, "[ ,]", ",*", "a|b,", "^a", "(?i)b", ",+?", "|", "(", "*", `\d`, "a{2}", `\W`, `\Q.\E`))
	}
	return g.document(g.IntN(3))
}

// functionTrial calls one function, with its arguments given in each of the possible ways.
func (g generator) functionTrial() trial {
	name, kinds, _ := strings.Cut(g.oneOf(signatures...), ":")
	if g.IntN(4) == 0 && !strings.HasSuffix(name, "Nulls") { // Java cannot squash arguments
		kinds = g.several(1, 4, "", func() string { return g.oneOf("s", "n", "i", "c", "v") })
	}
	var values, operands []string
	for _, kind := range kinds {
		values = append(values, g.argument(kind))
	}
	if len(values) > 1 && g.IntN(4) == 0 {
		values = []string{values[0], "[" + strings.Join(values[1:], ",") + "]"}
	}
	for i, value := range values {
		operand := fmt.Sprintf("@(1,in[%d])", i)
		if text, err := strconv.Unquote(value); err == nil && g.IntN(3) == 0 {
			operand = "'" + text + "'"
		} else if !strings.ContainsAny(value, `[{,`) && g.IntN(3) == 0 {
			operand = strings.Trim(value, `"`)
		}
		operands = append(operands, operand)
	}
	call := "=" + name + "(" + g.oneOf(strings.Join(operands, ","), strings.Join(operands, " , "), "@(1,in)") + ")"
	steps := step("modify-overwrite-beta", `{"out":`+strconv.Quote(call)+`}`)
	if g.IntN(8) == 0 && name != "min" && name != "max" {
		steps = step("modify-overwrite-beta", `{"in":"=toLong"}`) + "," + steps
	}
	return trial{Spec: []byte("[" + steps + "]"), Input: []byte(`{"in":[` + strings.Join(values, ",") + `]}`)}
}
