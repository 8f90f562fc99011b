package main

import (
	"cmp"
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

func TestAnExpectationTakesOnlyItsWholeText(t *testing.T) {
	values := series{pool: [][]byte{[]byte("tea"), []byte("milk")}, rounds: 2}
	for lines, fits := range map[string]bool{
		"tea\nmilk\ntea\nmilk\n":      true,
		"tea\nmilk\n":                 false,
		"tea\nmilk\ntea\nmilk":        false,
		"tea\nmilk\ntea\nsilk\n":      false,
		"tea\nmilk\nmilk\ntea\n":      false,
		"tea\nmilk\ntea\nmilk\ntea\n": false,
	} {
		whole, byLine := values.expect(appendLine), values.expect(appendLine)
		_, err := io.WriteString(whole, lines)
		if err = cmp.Or(err, whole.finish()); (err == nil) != fits {
			t.Errorf("%q at once: got %v", lines, err)
		}
		_, err = io.Copy(&lineWriter{each: byLine.line}, iotest.OneByteReader(strings.NewReader(lines)))
		if err = cmp.Or(err, byLine.finish()); (err == nil) != fits {
			t.Errorf("%q a byte at a time: got %v", lines, err)
		}
	}
}
