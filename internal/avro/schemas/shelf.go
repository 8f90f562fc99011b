package schemas

import (
	"math"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

// entryBytes is what an entry counts for beyond its value.
const entryBytes = 256

// A Shelf keeps the values that were used last, up to a number of bytes, and always the
// newest. It is safe for concurrent use.
type Shelf[K comparable, V any] struct {
	mu      sync.Mutex
	room    int
	entries *simplelru.LRU[K, sized[V]]
}

type sized[V any] struct {
	value V
	bytes int
}

// NewShelf returns an empty shelf.
func NewShelf[K comparable, V any](bytes int) *Shelf[K, V] {
	s := &Shelf[K, V]{room: bytes}
	s.entries, _ = simplelru.NewLRU(math.MaxInt, func(_ K, gone sized[V]) { s.room += gone.bytes }) // the size is positive
	return s
}

// Get returns a key's value, if it is kept.
func (s *Shelf[K, V]) Get(key K) (V, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	entry, ok := s.entries.Get(key)
	return entry.value, ok
}

// Put keeps a value that holds about so many bytes.
func (s *Shelf[K, V]) Put(key K, value V, bytes int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	bytes += entryBytes
	s.entries.Remove(key)
	s.entries.Add(key, sized[V]{value, bytes})
	for s.room -= bytes; s.room < 0 && s.entries.Len() > 1; {
		s.entries.RemoveOldest()
	}
}
