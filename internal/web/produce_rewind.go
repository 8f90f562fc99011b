package web

import (
	"bytes"
	"errors"
	"io"
	"net/http"
)

// rewindBytes is the most of a body that is kept to be read again.
const rewindBytes = 64 << 10

// A rewinder is a body that can be read a second time, while little of it has been read.
type rewinder struct {
	io.ReadCloser
	kept  []byte
	spent bool
}

func newRewinder(r *http.Request) *rewinder {
	return &rewinder{ReadCloser: r.Body, spent: r.ContentLength > rewindBytes}
}

func (r *rewinder) Read(p []byte) (int, error) {
	n, err := r.ReadCloser.Read(p)
	if r.spent || len(r.kept)+n > rewindBytes || err != nil && !errors.Is(err, io.EOF) {
		r.kept, r.spent = nil, true
	} else {
		r.kept = append(r.kept, p[:n]...)
	}
	return n, err
}

// rewound returns the whole body, unless the rewinder is spent.
func (r *rewinder) rewound() (_ io.ReadCloser, ok bool) {
	return io.NopCloser(io.MultiReader(bytes.NewReader(r.kept), r.ReadCloser)), !r.spent
}
