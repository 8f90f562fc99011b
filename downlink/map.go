package downlink

import (
	"cmp"
	"context"
	"iter"

	"github.com/leatstream/leat/internal/agent/recon"
	"github.com/leatstream/leat/internal/agent/warp"
	"github.com/leatstream/leat/internal/wire"
)

// A Map is a downlink to a map lane or a join. Its writes return once they are stored, and it has
// them or later ones.
type Map[K, V any] struct{ link }

// An Entry is a key with its value.
type Entry[K, V any] struct {
	Key   K
	Value V
}

// A MapUpdate is a change to one key. It is a removal if Has is false.
type MapUpdate[K, V any] struct {
	Key K
	Update[V]
}

// OpenMap returns a downlink once it has what the lane held at the time of the call. Close it when done.
func OpenMap[K, V any](ctx context.Context, c *Client, node, lane string) (*Map[K, V], error) {
	m := new(Map[K, V])
	if err := m.open(ctx, c, address{node, lane}, mapLane); err != nil {
		return nil, err
	}
	return m, nil
}

// Get returns a key's value, without asking the cluster, and reports whether the map has the key.
func (m *Map[K, V]) Get(key K) (value V, ok bool, err error) {
	encoded, err := encode(key)
	if err != nil {
		return value, false, err
	}
	return get[V](&m.link, encoded.String())
}

// Len counts the entries.
func (m *Map[K, V]) Len() int {
	m.client.mu.Lock()
	defer m.client.mu.Unlock()
	return len(m.lane.entries)
}

// Entries returns them all, in key order.
func (m *Map[K, V]) Entries() ([]Entry[K, V], error) {
	held := m.snapshot(nil)
	if err := m.Err(); err != nil {
		return nil, err
	}
	entries := make([]Entry[K, V], len(held))
	for i, c := range held {
		u, err := decodeMapUpdate[K, V](c)
		if err != nil {
			return nil, err
		}
		entries[i] = Entry[K, V]{u.Key, u.New}
	}
	return entries, nil
}

// Updates yields the entries in key order, and then their changes. A loop that falls behind
// skips to the latest for each key, and holds up nothing else. After a lost connection it is
// told what has changed since.
//
// After the error of an entry that does not fit K and V, the loop may go on. It ends with an
// error if ctx does or the downlink fails, and without one at Close.
func (m *Map[K, V]) Updates(ctx context.Context) iter.Seq2[MapUpdate[K, V], error] {
	return follow(ctx, &m.link, decodeMapUpdate[K, V])
}

func decodeMapUpdate[K, V any](c *change) (MapUpdate[K, V], error) {
	key, keyErr := decode[K](content{c.key, true})
	u, err := decodeUpdate[V](c)
	return MapUpdate[K, V]{key, u}, cmp.Or(keyErr, err)
}

// Put sets a key's value.
func (m *Map[K, V]) Put(ctx context.Context, key K, value V) error {
	return m.PutAll(ctx, func(yield func(K, V) bool) { yield(key, value) })
}

// PutAll sets many, such as maps.All(stock), in order and with one wait. If it fails, the first few may have been stored.
func (m *Map[K, V]) PutAll(ctx context.Context, entries iter.Seq2[K, V]) error {
	r := newRequest(m.lane.address)
	for key, value := range entries {
		k, keyErr := encode(key)
		v, err := encode(value)
		if err = cmp.Or(keyErr, err); err != nil {
			return err
		}
		r.add(warp.Change{Op: warp.Update, Key: k, Value: v}.Body())
	}
	return m.do(ctx, r)
}

// Remove deletes keys, whether or not the map has them.
func (m *Map[K, V]) Remove(ctx context.Context, keys ...K) error {
	bodies := make([]recon.Value, len(keys))
	for i, key := range keys {
		k, err := encode(key)
		if err != nil {
			return err
		}
		bodies[i] = warp.Change{Op: warp.Remove, Key: k}.Body()
	}
	return m.write(ctx, bodies...)
}

// Clear deletes every entry.
func (m *Map[K, V]) Clear(ctx context.Context) error { return m.trim(ctx, warp.Clear, 0) }

// Drop deletes the first n entries, in key order.
func (m *Map[K, V]) Drop(ctx context.Context, n int) error { return m.trim(ctx, warp.Drop, n) }

// Take deletes all but the first n entries, in key order.
func (m *Map[K, V]) Take(ctx context.Context, n int) error { return m.trim(ctx, warp.Take, n) }

func (m *Map[K, V]) trim(ctx context.Context, op warp.Op, n int) error {
	if n < 0 {
		return wire.Invalid.Errorf("cannot %s %d entries; give zero or more", op, n)
	}
	return m.write(ctx, warp.Change{Op: op, N: n}.Body())
}
