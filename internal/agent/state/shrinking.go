package state

import "maps"

// A shrinkingMap gives memory back as it empties, which Go's maps do not. Its zero value is empty.
type shrinkingMap[V any] struct {
	items map[string]V
	peak  int
}

func (m *shrinkingMap[V]) get(key string) V { return m.items[key] }

func (m *shrinkingMap[V]) put(key string, value V) {
	if m.items == nil {
		m.items = map[string]V{}
	}
	m.items[key] = value
	m.peak = max(m.peak, len(m.items))
}

func (m *shrinkingMap[V]) delete(key string) {
	delete(m.items, key)
	if n := len(m.items); m.peak > 8 && n <= m.peak/8 {
		smaller := make(map[string]V, n)
		maps.Copy(smaller, m.items)
		m.items, m.peak = smaller, n
	}
}
