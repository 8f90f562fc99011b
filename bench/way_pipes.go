package main

import (
	"bytes"
	"context"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"
)

// pipeIn times `leat produce` behind a pipe.
func (t *trip) pipeIn(ctx context.Context, input text, wanted series, flags ...string) (time.Duration, error) {
	cmd := t.node.command(ctx, append([]string{"produce", topicName}, flags...)...)
	cmd.Stdin = input.reader()
	return t.timeIn(ctx, wanted, func() error { return runCommand(cmd) })
}

// pipeOut runs `leat consume` into a pipe.
func (t *trip) pipeOut(ctx context.Context, to io.Writer, flags ...string) error {
	cmd := t.node.command(ctx, append([]string{"consume", topicName, "-B", "-d"}, flags...)...)
	cmd.Stdout = to
	return runCommand(cmd)
}

func producedAs(encode encoding, flags ...string) move {
	return func(ctx context.Context, t *trip) (time.Duration, error) {
		return t.pipeIn(ctx, t.orders.text(encode), t.orders, flags...)
	}
}

// producedWhole makes one record of all the orders' lines.
func producedWhole(ctx context.Context, t *trip) (time.Duration, error) {
	lines := t.orders.text(appendLine)
	return t.pipeIn(ctx, lines, series{pool: [][]byte{bytes.Repeat(lines.round, int(lines.rounds))}, rounds: 1}, "--raw")
}

func printedAs(encode encoding, flags ...string) move {
	return func(ctx context.Context, t *trip) (time.Duration, error) {
		want := t.orders.expect(encode)
		return t.timeOut(ctx, t.orders, want, func() error { return t.pipeOut(ctx, want, flags...) })
	}
}

// A sieve passes on the part of each line that can be foretold, which a time or an offset cannot.
type sieve func(each func(part []byte) error) func(line []byte) error

func printedAsLines(encode encoding, parts sieve, flags ...string) move {
	return func(ctx context.Context, t *trip) (time.Duration, error) {
		want := t.orders.expect(encode)
		return t.timeOut(ctx, t.orders, want, func() error { return t.pipeOut(ctx, &lineWriter{each: parts(want.line)}, flags...) })
	}
}

func appendKeyedLine(to, order []byte) []byte {
	return fmt.Appendf(to, "%s=%s\n", fieldsOf(order).ID, order)
}

func appendKeyedJSONLine(to, order []byte) []byte {
	return fmt.Appendf(to, `{"key":%s,"value":%q}`+"\n", fieldsOf(order).User, order)
}

func appendIndented(to, order []byte) []byte {
	indented, _ := json.MarshalIndent(mustDecode[any](order), "", "  ") // it was just decoded
	return appendLine(to, indented)
}

func appendDump(to, order []byte) []byte {
	return fmt.Appendf(to, "%s%s\n", hex.Dump(order), strings.Repeat("-", 78))
}

const template = "{{time}} {{partition}}/{{offset}} {{key}}={{value}}"

func valuesOfTemplate(each func(value []byte) error) func(line []byte) error {
	return func(line []byte) error { return each(line[bytes.IndexByte(line, '=')+1:]) }
}

// appendCells is a table's row, as cellsOfRows leaves it.
func appendCells(to, order []byte) []byte {
	f := fieldsOf(order)

	sorted, _ := json.Marshal(mustDecode[any](f.Items)) // it was just decoded
	return appendLine(to, withoutLayout(slices.Concat(f.ID, sorted, f.Note, f.Status, f.User)))
}

func cellsOfRows(each func(cells []byte) error) func(row []byte) error {
	return func(row []byte) error {
		if bytes.HasPrefix(row, []byte("id ")) {
			return nil // the heading
		}
		return each(withoutLayout(row))
	}
}

func withoutLayout(row []byte) []byte {
	return slices.DeleteFunc(row, func(b byte) bool { return b == ' ' || b == '"' })
}
