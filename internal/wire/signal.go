package wire

// A Signal wakes one goroutine, such as a stream's sender. Raising it many times is
// the same as once.
type Signal chan struct{}

// NewSignal returns one that has not been raised.
func NewSignal() Signal { return make(Signal, 1) }

// Raise never blocks.
func (s Signal) Raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// A Broadcast wakes everyone who waits for some state to change. It is guarded
// by that state's lock, and the zero value is ready to use.
type Broadcast struct{ changed chan struct{} }

// Next returns a channel that is closed at the next change.
func (b *Broadcast) Next() <-chan struct{} {
	if b.changed == nil {
		b.changed = make(chan struct{})
	}
	return b.changed
}

// Wake says that the state has changed.
func (b *Broadcast) Wake() {
	if b.changed != nil {
		close(b.changed)
		b.changed = nil
	}
}
