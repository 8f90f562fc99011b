package state

import (
	"github.com/leatstream/leat/internal/agent/recon"
	"github.com/leatstream/leat/internal/agent/warp"
)

const (
	// messageOverhead is about what a message costs beside its text.
	messageOverhead = 128
	// entriesAtOnce is how many of a snapshot's entries one search of it finds.
	entriesAtOnce = 64
)

type messageKind uint8

const (
	verbatim  messageKind = iota // value is a whole envelope
	commanded                    // an event of a command lane
	replaced                     // of a value lane
	updated
	removed
	syncing // all of a snapshot's events, and @synced
)

type message struct {
	prev, next *message
	link       *link
	key, value string
	sync       *cursor
	// kept is the size of the value that it replaces, if an unsent snapshot keeps that in memory.
	kept int32
	kind messageKind
	// inBulk is set for a removal or a rebuild's change. These come faster than any client
	// reads, but there can be no more of them than the lane has keys.
	inBulk bool
	// isNewKey is set if the client does not have the key.
	isNewKey bool
}

// size returns all that the message holds, and how much of that tells of a client that lags.
func (m *message) size() (held, lag int) {
	size := messageOverhead + len(m.key) + len(m.value)
	if !m.inBulk {
		lag = size
	}
	return size + int(m.kept), lag
}

func (q *Queue) print(dst []byte, m *message) []byte {
	switch m.kind {
	case verbatim:
		return append(dst, m.value...)
	case updated:
		return warp.AppendUpdate(append(dst, m.link.head...), m.key, m.value)
	case removed:
		return warp.AppendRemove(append(dst, m.link.head...), m.key)
	case syncing:
		if q.sync = m.sync; m.sync.of.Keyed {
			return q.continueSync(dst)
		}
	}
	return recon.AppendAfterAttr(append(dst, m.link.head...), m.value)
}

// A cursor is a place in a snapshot that is being sent.
type cursor struct {
	link  *link
	of    Snapshot
	last  *entry
	ahead []*entry
	// synced, unless it is nil, is closed at the end.
	synced chan struct{}
}

func (q *Queue) continueSync(dst []byte) []byte {
	c := q.sync
	if len(c.ahead) == 0 {
		c.ahead = make([]*entry, 0, min(c.of.Len(), entriesAtOnce))
		c.of.ascend(c.last, func(e *entry) bool { c.ahead = append(c.ahead, e); return len(c.ahead) < entriesAtOnce })
	}
	if len(c.ahead) == 0 {
		if q.sync = nil; c.synced != nil {
			close(c.synced)
		}
		return append(dst, c.link.name.envelope(warp.Synced)...)
	}
	c.last, c.ahead = c.ahead[0], c.ahead[1:]
	return warp.AppendUpdate(append(dst, c.link.head...), c.last.keyText, c.last.value)
}
