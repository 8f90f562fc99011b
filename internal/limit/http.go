package limit

import (
	"io"
	"net/http"
	"sync"
	"time"
)

// Harden sets a server's deadlines and header size. It is for one on an HTTPPort.
func (g *Guard) Harden(server *http.Server) {
	server.ReadHeaderTimeout, server.IdleTimeout, server.MaxHeaderBytes = g.Patience, g.IdleTime, MaxHeaderBytes
	server.HTTP2 = &http.HTTP2Config{MaxReadFrameSize: 16 << 10, WriteByteTimeout: g.IdleTime}
}

// PartFromStrangers has a stranger's connection end with this request, rather than
// expire in the midst of a later one.
func PartFromStrangers(w http.ResponseWriter, r *http.Request) {
	if connOf(r.Context()).is() == stranger {
		w.Header().Set("Connection", "close")
	}
}

// Serve has handle answer a request that has been admitted, unless there are too many.
func (g *Guard) Serve(w http.ResponseWriter, r *http.Request, handle http.HandlerFunc) error {
	c := connOf(r.Context())
	if c.is() == member {
		if err := g.beginCall(c); err != nil {
			return err
		}
		defer g.calls.leave()
	}
	if r.ContentLength != 0 {
		body := newPacedBody(w, r, r.Body)
		defer body.finish()
		r.Body = body
	}
	handle(w, r)
	return nil
}

// Paced holds one message of the socket that r has opened to the pace of a body.
func Paced(w http.ResponseWriter, r *http.Request, message io.Reader) io.Reader {
	return newPacedBody(w, r, io.NopCloser(message))
}

func newPacedBody(w http.ResponseWriter, r *http.Request, body io.ReadCloser) *pacedBody {
	c := connOf(r.Context())
	return &pacedBody{ReadCloser: body, conn: c, control: http.NewResponseController(w), left: c.guard.Patience}
}

// A pacedBody fails once it has kept its reader waiting for Patience over paceBytes.
// Time that the handler spends elsewhere is not held against the caller.
type pacedBody struct {
	io.ReadCloser
	conn *conn

	got       int
	left      time.Duration
	impatient *time.Timer

	mu      sync.Mutex
	control *http.ResponseController // nil once the body has ended, or the handler has
	tooSlow error
}

func (b *pacedBody) Read(p []byte) (int, error) {
	began := time.Now()
	if b.impatient == nil {
		b.impatient = time.AfterFunc(b.left, b.cutOff)
	} else {
		b.impatient.Reset(b.left)
	}
	n, err := b.ReadCloser.Read(p)
	b.impatient.Stop()
	if b.got, b.left = b.got+n, b.left-time.Since(began); b.got >= paceBytes {
		b.got, b.left = 0, b.conn.guard.Patience
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.tooSlow != nil {
		return n, b.tooSlow
	}
	if err != nil {
		b.control = nil
	}
	return n, err
}

func (b *pacedBody) cutOff() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.control != nil {
		b.tooSlow = b.conn.guard.tooSlow(b.conn)
		_ = b.control.SetReadDeadline(time.Now()) // it fails only if the caller has gone
	}
}

// finish bounds how long net/http waits for the rest of a body that nobody has read.
func (b *pacedBody) finish() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.control != nil && b.tooSlow == nil {
		_ = b.control.SetReadDeadline(time.Now().Add(b.conn.guard.Patience))
	}
	b.control = nil
}
