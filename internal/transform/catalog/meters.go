package catalog

import (
	"cmp"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/leatstream/leat/internal/transform"
)

const (
	maxMeters = 256
	// unnamed stands for the modules whose names are only their callers' word.
	unnamed = "(unnamed)"
)

// Meters keeps a meter for each of the modules that were used last, under the name
// that it is built in or stored with.
type Meters struct {
	mu     sync.Mutex
	byName *simplelru.LRU[string, *transform.Meter]
	names  *simplelru.LRU[string, string] // by hash, which is all that a resumed stream has
}

// NewMeters returns meters for no module yet.
func NewMeters() *Meters {
	m := new(Meters)
	m.byName, _ = simplelru.NewLRU[string, *transform.Meter](maxMeters, nil) // the size is positive
	m.names, _ = simplelru.NewLRU[string, string](maxMeters, nil)
	return m
}

// All returns the meters by name.
func (m *Meters) All() map[string]*transform.Meter {
	m.mu.Lock()
	defer m.mu.Unlock()
	all := map[string]*transform.Meter{}
	for _, name := range m.byName.Keys() {
		all[name], _ = m.byName.Peek(name)
	}
	return all
}

func (m *Meters) of(found entry) *transform.Meter {
	if m == nil {
		return nil
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	name := found.builtin.Name
	if name == "" {
		if found.storedAs != "" {
			m.names.Add(found.hash, found.storedAs)
		}
		name, _ = m.names.Get(found.hash)
		name = cmp.Or(name, unnamed)
	}
	meter, ok := m.byName.Get(name)
	if !ok {
		meter = new(transform.Meter)
		m.byName.Add(name, meter)
	}
	return meter
}
