package service

import (
	"context"
	"io"
	"net/http"

	"github.com/leatstream/leat/internal/budget"
)

// unclaimedBytes of a record may be read before memory is claimed for the whole.
const unclaimedBytes = 1 << 20

// An Upload reads a body of records, and waits for memory before it gets far into a long one.
type Upload struct {
	ctx       context.Context
	body      io.Reader
	length    int64 // or -1
	memory    *budget.Budget
	maxRecord int64

	read, passed int64
	lease        *budget.Lease
}

// Upload is for a body whose records have up to so many bytes. Call Passed at its end.
func (h *Host) Upload(r *http.Request, maxRecord int) *Upload {
	return &Upload{ctx: r.Context(), body: r.Body, length: r.ContentLength, memory: h.Requests, maxRecord: int64(maxRecord)}
}

// UploadMessage is Upload for one message of a socket.
func (h *Host) UploadMessage(ctx context.Context, message io.Reader, maxBytes int) *Upload {
	return &Upload{ctx: ctx, body: message, length: -1, memory: h.Requests, maxRecord: int64(maxBytes)}
}

func (u *Upload) Read(p []byte) (n int, err error) {
	if u.lease == nil && u.read-u.passed > unclaimedBytes {
		most := u.maxRecord
		if u.length >= 0 {
			most = min(most, u.length-u.passed+unclaimedBytes)
		}
		if u.lease, err = u.memory.Take(u.ctx, int(2*most), nil); err != nil { // a buffer doubles
			return 0, err
		}
	}
	n, err = u.body.Read(p[:min(len(p), unclaimedBytes)])
	u.read += int64(n)
	return n, err
}

// Passed says that the caller has let go of the latest record.
func (u *Upload) Passed() {
	u.lease.Release()
	u.passed, u.lease = u.read, nil
}
