//go:build cgo

package wasm

import (
	"regexp"
	"strings"
	"unicode"
)

const (
	// maxLogBytes is enough to keep a Go guest's last words ahead of its stack traces.
	maxLogBytes    = 32 << 10
	maxReasonBytes = 1 << 10
)

// lastWords matches what the Go and Rust runtimes print as they die.
var lastWords = regexp.MustCompile(`(?m)^(panic: .*|fatal error: .*|thread .* panicked at (?s:.*?)(?:\nnote: |\z)|memory allocation of .*)`)

// guestLog keeps the tail of what a guest has printed.
type guestLog struct{ text []byte }

func (l *guestLog) write(text []byte) {
	text = tail(text, maxLogBytes)
	if len(l.text)+len(text) > 2*maxLogBytes {
		l.text = append(l.text[:0], tail(l.text, maxLogBytes)...)
	}
	l.text = append(l.text, text...)
}

func (l *guestLog) reset() { l.text = l.text[:0] }

// excerpt returns the part of the log that best explains a trap.
func (l *guestLog) excerpt() string {
	if found := lastWords.FindAll(l.text, -1); found != nil {
		return oneLine(strings.TrimSuffix(string(found[len(found)-1]), "\nnote: "))
	}
	return oneLine(string(tail(l.text, maxReasonBytes)))
}

func tail(b []byte, n int) []byte { return b[max(len(b)-n, 0):] }

// oneLine makes a guest's text fit for an error message: short, valid UTF-8, and
// free of control characters.
func oneLine(text string) string {
	text = text[:min(len(text), maxReasonBytes)]
	isBlank := func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }
	return strings.Join(strings.FieldsFunc(strings.ToValidUTF8(text, "\uFFFD"), isBlank), " ")
}
