package agent

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/coder/websocket"

	"github.com/leatstream/leat/internal/agent/state"
	"github.com/leatstream/leat/internal/agent/warp"
)

const (
	// pieceBytes is what a client has to take within Limits.Stall.
	pieceBytes = 256 << 10
	// gatherBytes of events share a system call.
	gatherBytes = 32 << 10
)

// errHungUp is not io.EOF, which the WebSocket library would take for the end of a message.
var errHungUp = errors.New("the client has hung up")

var gatherers = sync.Pool{New: func() any { return bufio.NewWriterSize(nil, gatherBytes) }}

// A socket is a WebSocket, and the connection beneath it. Its calls take no context, as the
// library would answer the end of one by hanging up without a reason.
type socket struct {
	*websocket.Conn
	line    *line
	scratch []byte
}

// upgrade has answered the request if it fails. It calls stalled before it cuts a client off.
func upgrade(w http.ResponseWriter, r *http.Request, stall time.Duration, stalled func()) (*socket, error) {
	taker := &lineTaker{ResponseWriter: w, line: &line{stall: stall, stalled: stalled}}
	conn, err := websocket.Accept(taker, r, &websocket.AcceptOptions{
		Subprotocols:       []string{warp.Subprotocol},
		InsecureSkipVerify: true, // the node has checked the origin
	})
	if err != nil {
		return nil, err
	}
	conn.SetReadLimit(-1) // the inbox has one, and a reason to give
	return &socket{Conn: conn, line: taker.line}, nil
}

// send writes all that a queue has.
func (s *socket) send(queue *state.Queue) error {
	s.line.gather()
	var err error
	for message, more := s.scratch, true; more && err == nil; {
		if message, more = queue.Next(message[:0]); more {
			err = s.Write(context.Background(), websocket.MessageText, message)
		} else if cap(message) <= smallBytes {
			s.scratch = message
		}
	}
	return errors.Join(err, s.line.release())
}

// A lineTaker slips a line under the WebSocket library.
type lineTaker struct {
	http.ResponseWriter
	line *line
}

func (t *lineTaker) Hijack() (_ net.Conn, buffers *bufio.ReadWriter, err error) {
	if t.line.Conn, buffers, err = http.NewResponseController(t.ResponseWriter).Hijack(); err != nil {
		return nil, nil, err
	}
	buffers.Writer.Reset(t.line)
	return t.line, buffers, nil
}

// A line is a socket's connection. It can gather the frames that the library flushes one by
// one, and it fails once the client has stalled.
type line struct {
	net.Conn
	stall   time.Duration
	stalled func()

	mu        sync.Mutex // pongs are written by the reader
	gathered  *bufio.Writer
	impatient *time.Timer
}

func (l *line) Read(p []byte) (int, error) {
	n, err := l.Conn.Read(p)
	if errors.Is(err, io.EOF) {
		err = errHungUp
	}
	return n, err
}

func (l *line) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.gathered != nil {
		return l.gathered.Write(p)
	}
	return watchedLine{l}.Write(p)
}

func (l *line) gather() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.gathered = gatherers.Get().(*bufio.Writer)
	l.gathered.Reset(watchedLine{l})
}

func (l *line) release() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	err := l.gathered.Flush()
	l.gathered.Reset(nil)
	gatherers.Put(l.gathered)
	l.gathered = nil
	return err
}

// cutOffIn ends all reading and writing after a while.
func (l *line) cutOffIn(d time.Duration) {
	_ = l.SetDeadline(time.Now().Add(d)) // it fails only if the client has gone
}

// A watchedLine uses a timer, as a deadline of its own would undo one that the node has set.
type watchedLine struct{ line *line }

func (w watchedLine) Write(p []byte) (written int, err error) {
	l := w.line
	if l.impatient == nil {
		l.impatient = time.AfterFunc(l.stall, func() {
			l.stalled()
			l.cutOffIn(0)
		})
	}
	defer l.impatient.Stop()
	for piece := range slices.Chunk(p, pieceBytes) {
		l.impatient.Reset(l.stall)
		n, err := l.Conn.Write(piece)
		if written += n; err != nil {
			return written, err
		}
	}
	return written, nil
}
