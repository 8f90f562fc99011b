package store

import "sync"

// A signal wakes all who wait for something to change. The zero value is ready.
type signal struct {
	mu      sync.Mutex
	waiting chan struct{}
}

// next is closed by the next raise. Take it before looking at what may change.
func (s *signal) next() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.waiting == nil {
		s.waiting = make(chan struct{})
	}
	return s.waiting
}

func (s *signal) raise() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.waiting != nil {
		close(s.waiting)
		s.waiting = nil
	}
}
