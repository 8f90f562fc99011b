package downlink

import (
	"container/list"

	"github.com/leatstream/leat/internal/wire"
)

const (
	// maxBacklogBytes bounds the commands that wait for one loop over Events.
	maxBacklogBytes = 32 << 20
	commandOverhead = 128
)

// A backlog is what one loop has yet to be told. Changes collapse by key, so it never has more
// than the lane holds and the loop last saw. The client's lock guards it.
type backlog struct {
	order list.List // of *change
	byKey map[string]*list.Element
	bytes int // of commands
	ready wire.Signal
}

// A change is to one key, or else it is a command or a gap among them.
type change struct {
	key      string
	old, now content
	isGap    bool
	bytes    int
}

func newBacklog() *backlog {
	return &backlog{byKey: map[string]*list.Element{}, ready: wire.NewSignal()}
}

func (b *backlog) add(c *change) *list.Element {
	b.ready.Raise()
	b.bytes += c.bytes
	return b.order.PushBack(c)
}

func (b *backlog) addChange(key string, old, now content) {
	e := b.byKey[key]
	if e == nil {
		e = b.add(&change{key: key, old: old})
		b.byKey[key] = e
	}
	c := e.Value.(*change)
	if c.now = now; !c.old.exists && !now.exists {
		b.remove(e)
	}
}

func (b *backlog) addCommand(text string) {
	if b.bytes > maxBacklogBytes {
		b.addGap()
	} else {
		b.add(&change{now: content{text, true}, bytes: len(text) + commandOverhead})
	}
}

func (b *backlog) addGap() {
	if last := b.order.Back(); last == nil || !last.Value.(*change).isGap {
		b.add(&change{isGap: true})
	}
}

func (b *backlog) remove(e *list.Element) *change {
	c := b.order.Remove(e).(*change)
	b.bytes -= c.bytes
	delete(b.byKey, c.key)
	return c
}

// take returns the oldest change, or nil.
func (b *backlog) take() *change {
	if b.order.Len() == 0 {
		return nil
	}
	return b.remove(b.order.Front())
}
