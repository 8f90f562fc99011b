package task

import (
	"bytes"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

const (
	maxLineBytes  = 4 << 10
	maxErrorBytes = 1 << 10
)

// A log is the end of what one job has logged.
type log struct {
	node       int32
	generation uint64
	// hide is a last defence: only a kind knows the other forms that a secret may take.
	hide func(string) string

	mu    sync.Mutex
	tail  wire.Tail
	count uint64
}

func newLog(node int32, assignment *leatv1.TaskAssignment) *log {
	var pairs []string
	longestFirst := func(a, b []byte) int { return len(b) - len(a) } // as one may begin with another
	for _, value := range slices.SortedFunc(maps.Values(assignment.GetSecrets()), longestFirst) {
		if len(value) > 0 {
			pairs = append(pairs, string(value), "***")
		}
	}
	// A node that was out of touch may run one generation twice, and its numbers must still rise.
	first := uint64(time.Now().UnixMicro())
	return &log{node: node, generation: assignment.GetGeneration(), hide: strings.NewReplacer(pairs...).Replace, count: first}
}

func (l *log) logger() *slog.Logger {
	return slog.New(slog.NewTextHandler(l, &slog.HandlerOptions{ReplaceAttr: func(groups []string, attr slog.Attr) slog.Attr {
		switch {
		case len(groups) == 0 && attr.Key == slog.TimeKey && attr.Value.Kind() == slog.KindTime:
			return slog.Attr{} // a line has its own
		case attr.Value.Kind() == slog.KindString, attr.Value.Kind() == slog.KindAny:
			return slog.String(attr.Key, l.hide(attr.Value.String())) // before quoting changes how it looks
		}
		return attr
	}}))
}

// Write takes one line, as slog's handlers give it.
func (l *log) Write(line []byte) (int, error) {
	text := clip(string(bytes.TrimSuffix(line, []byte("\n"))), maxLineBytes)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.count++
	l.tail.Add(&leatv1.TaskLine{Generation: l.generation, Number: l.count, UnixMs: time.Now().UnixMilli(), NodeId: l.node, Text: text})
	return len(line), nil
}

func (l *log) after(number uint64) []*leatv1.TaskLine {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.tail.After(l.generation, number)
}

// clip makes text fit a message's field.
func clip(text string, limit int) string {
	if len(text) > limit {
		text = text[:limit] + "..."
	}
	return strings.ToValidUTF8(text, "?")
}
