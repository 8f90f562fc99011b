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

	mu    sync.Mutex
	used  int64
	small int64 // the part of used that small instances hold
}

// Memory returns how many bytes all instances hold, and how many they may.
func (e *Engine) Memory() (used, limit int64) {
	e.budget.mu.Lock()
	defer e.budget.mu.Unlock()
	return e.budget.used, e.budget.total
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

// tight reports whether instances should do without memory that only makes them faster.
func (b *budget) tight() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.used > b.total/2+b.total/8
}

// A claim sets an instance's share, held, to want, and reports whether it could.
type claim func(held *int64, want int64) bool

// admit is the claim of a new stream. It is refused early, so that running ones can
// still grow: a crowd of small instances stops at half the budget, well short of
// the quarter that large ones may not touch, and the last eighth is never given out.
func (b *budget) admit(held *int64, want int64) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.small < b.total/2 && b.used+want <= b.total-b.total/8 && b.resizeLocked(held, want)
}

// resize is any other claim. There is always room for less.
func (b *budget) resize(held *int64, want int64) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.resizeLocked(held, want)
}

func (b *budget) resizeLocked(held *int64, want int64) bool {
	if want-*held > b.roomLocked(*held) {
		return false
	}
	b.used += want - *held
	b.small += ifSmall(want) - ifSmall(*held)
	*held = want
	return true
}

func ifSmall(share int64) int64 {
	if share > smallInstanceBytes {
		return 0
	}
	return share
}
