package wire

import "google.golang.org/grpc/mem"

// Raw receives a message for a handler that decodes it itself. Such a handler may send
// a mem.BufferSlice, of which SendMsg takes over one reference to each buffer.
type Raw struct {
	// Pool lends the memory behind Bytes until Release is called.
	Pool mem.BufferPool

	lent mem.Buffer
}

// Bytes is the message as it was sent.
func (r *Raw) Bytes() []byte { return r.lent.ReadOnlyData() }

// Release ends the life of Bytes. It may be called again.
func (r *Raw) Release() {
	if r.lent != nil {
		r.lent.Free()
	}
	r.lent = nil
}
