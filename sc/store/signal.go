package store

import (
	"sync"

	"github.com/leatstream/leat/internal/wire"
)

// A signal wakes all who wait for something to change. The zero value is ready.
type signal struct {
	mu      sync.Mutex
	waiting wire.Broadcast
}

// next is closed by the next raise. Take it before looking at what may change.
func (s *signal) next() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.waiting.Next()
}

func (s *signal) raise() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.waiting.Wake()
}
