package custom

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"log/slog"
	"sync"

	"golang.org/x/time/rate"

	"github.com/leatstream/leat/internal/connector"
	"github.com/leatstream/leat/internal/recordio"
)

const (
	maxLogLine        = 4 << 10
	logLinesPerSecond = 20
	logBurst          = 200
)

// An outputLog takes what a program has to say, at a bounded rate.
type outputLog struct {
	log   *slog.Logger
	limit *rate.Limiter

	mu      sync.Mutex
	last    string
	dropped int
}

func newOutputLog(env *connector.Env) *outputLog {
	return &outputLog{log: env.Log, limit: rate.NewLimiter(logLinesPerSecond, logBurst)}
}

// readLines gives take each line that is not blank, trimmed. A long one is left out and not cut,
// since a secret that is cut would not be hidden.
func (l *outputLog) readLines(source io.Reader, take func(line []byte)) {
	lines := bufio.NewReaderSize(source, maxLogLine)
	for {
		line, err := lines.ReadSlice('\n')
		for errors.Is(err, bufio.ErrBufferFull) {
			line = []byte("(a line too long to log)")
			_, err = lines.ReadSlice('\n')
		}
		if line = bytes.TrimSpace(line); len(line) > 0 {
			take(line)
		}
		if err != nil {
			return
		}
	}
}

func (l *outputLog) print(line []byte) {
	allowed := l.limit.Allow()
	if allowed {
		l.noteDropped()
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.last = string(recordio.AppendEscaped(nil, line)); allowed {
		l.log.Info("the program says", "text", l.last)
	} else {
		l.dropped++
	}
}

func (l *outputLog) noteDropped() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.dropped > 0 {
		l.log.Warn("the program says too much to log", "lines_left_out", l.dropped)
		l.dropped = 0
	}
}

// lastWords returns the latest line as the end of a sentence, if there is one.
func (l *outputLog) lastWords() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.last == "" {
		return ""
	}
	return ": " + l.last
}
