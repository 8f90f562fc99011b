package cli

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/leatstream/leat/internal/recordio"
)

func size(bytes int64) string { return humanize.IBytes(uint64(bytes)) }

func commaList[T any](items []T) any {
	return orDash(strings.Join(convert(items, func(item T) string { return fmt.Sprint(item) }), ","))
}

func orDash[T comparable](value T) any {
	if value == *new(T) {
		return "-"
	}
	return value
}

func valueOrDash[T any](value *T) any {
	if value == nil {
		return "-"
	}
	return *value
}

func shown[T any](value *T, show func(T) string, ifNil string) string {
	if value == nil {
		return ifNil
	}
	return show(*value)
}

// onlyIf is for a field that is null in JSON unless it is known.
func onlyIf[T any](known bool, value T) *T {
	if !known {
		return nil
	}
	return &value
}

func nilIfZero[T comparable](value T) *T { return onlyIf(value != *new(T), value) }

func toTheSecond(t time.Time) time.Time { return t.UTC().Truncate(time.Second) }

// escaped makes text from outside safe for a terminal.
func escaped(text string) string { return string(recordio.AppendEscaped(nil, []byte(text))) }

// escapedLine is escaped for a message that has to stay on one line.
func escapedLine(message string) string { return escaped(strings.ReplaceAll(message, "\n", "; ")) }

// escapedCell is escaped for an author's text in a table.
func escapedCell(text string) string { return escaped(strings.Join(strings.Fields(text), " ")) }

var plainWord = regexp.MustCompile(`^[\w./:,-]+$`)

// shellWord writes text so that a shell takes it as one argument.
func shellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// shellPath is shellWord for a path, which must not pass for an option.
func shellPath(path string) string {
	if strings.HasPrefix(path, "-") {
		path = "./" + path
	}
	return shellWord(path)
}
