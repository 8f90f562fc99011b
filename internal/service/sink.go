package service

import (
	"context"
	"net/http"
	"slices"
	"time"
)

// A Sink is a response that drops a reader who stalls.
type Sink struct {
	http.ResponseWriter
	request context.Context
	stall   time.Duration
	begun   bool
}

// NewSink allows the reader so long over each 256 KiB.
func NewSink(w http.ResponseWriter, r *http.Request, stall time.Duration) *Sink {
	return &Sink{ResponseWriter: w, request: r.Context(), stall: stall}
}

func (s *Sink) Write(p []byte) (written int, err error) {
	const pieceSize = 256 << 10
	for piece := range slices.Chunk(p, pieceSize) {
		err := s.promptly(func(*http.ResponseController) error { _, err := s.ResponseWriter.Write(piece); return err })
		if err != nil {
			return written, err
		}
		written += len(piece)
	}
	return written, nil
}

// Begun reports whether anything has been sent.
func (s *Sink) Begun() bool { return s.begun }

// Flush sends what the server has buffered.
func (s *Sink) Flush() error { return s.promptly((*http.ResponseController).Flush) }

func (s *Sink) promptly(send func(*http.ResponseController) error) error {
	s.begun = true
	control, limit := http.NewResponseController(s.ResponseWriter), s.stall
	if s.request.Err() != nil {
		limit = min(limit, time.Second) // only the last words are left
	}
	if err := control.SetWriteDeadline(time.Now().Add(limit)); err != nil {
		return err
	}
	return send(control)
}
