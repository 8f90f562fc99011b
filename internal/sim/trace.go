package sim

import (
	"fmt"
	"log/slog"
	"strings"

	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

func (w *world) tracef(format string, args ...any) {
	if w.trace != nil {
		fmt.Fprintf(w.trace, "%10.6f %s\n", w.now.Seconds(), fmt.Sprintf(format, args...))
	}
}

// logger puts the product's own log in the trace.
func (n *node) logger() *slog.Logger {
	if n.trace == nil {
		return slog.New(slog.DiscardHandler)
	}
	return slog.New(slog.NewTextHandler(logLines{n}, &slog.HandlerOptions{
		Level: slog.LevelDebug,
		ReplaceAttr: func(_ []string, attr slog.Attr) slog.Attr {
			if attr.Key == slog.TimeKey {
				return slog.Attr{}
			}
			return attr
		},
	}))
}

type logLines struct{ *node }

func (l logLines) Write(line []byte) (int, error) {
	l.tracef("logs: %s", strings.TrimSpace(string(line)))
	return len(line), nil
}

// notes prints an envelope with each partition named as elsewhere in the trace.
type notes struct{ *leatv1.Envelope }

func (e notes) String() string {
	var text strings.Builder
	for _, note := range e.GetNotes() {
		fmt.Fprintf(&text, "[t%s] ", strings.TrimPrefix(note.String(), "topic_id:"))
	}
	return text.String()
}
