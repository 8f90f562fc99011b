//go:build cgo

package wasm

import "sync"

// Instances larger than this may not touch the last quarter of the budget, so that
// a few hoarders leave room for ordinary streams.
const smallInstanceBytes = 32 << 20

// budget counts the memory of all an engine's instances. A guest grows without
// asking, so each call is limited to the room that there was when it began, and is
// charged when it ends. Calls that overlap can thus pass the total, but only until
// they return: those that no longer fit are then closed.
type budget struct {
	total int64

	mu   sync.Mutex
	used int64
}

// room returns how much more an instance that holds this much may have.
func (b *budget) room(held int64) int64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.roomLocked(held)
}

func (b *budget) roomLocked(held int64) int64 {
	free := b.total - b.used
	return max(free-b.total/4, min(free, smallInstanceBytes-held), 0)
}

// resize changes an instance's share if there is room. There always is for less.
func (b *budget) resize(held *int64, want int64) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if want-*held > b.roomLocked(*held) {
		return false
	}
	b.used += want - *held
	*held = want
	return true
}
