package downlink

import (
	"github.com/leatstream/leat/internal/agent/recon"
	"github.com/leatstream/leat/internal/agent/warp"
	"github.com/leatstream/leat/internal/wire"
)

type laneKind string

const (
	valueLane laneKind = "value"
	mapLane   laneKind = "map"
	eventLane laneKind = "command"
)

// A lane is the client's copy of one, which its downlinks share. The client's lock guards it.
type lane struct {
	address
	kind  laneKind
	users int
	// entries maps keys to values, both in canonical Recon. A value lane's one key is empty.
	entries map[string]string
	// incoming is a snapshot that takes the place of entries once it is whole.
	incoming map[string]string
	received int
	synced   bool

	followers map[*backlog]struct{}
	// err is why the lane is no longer followed.
	err error
}

// drop ends a lane, if err is an error.
func (c *Client) drop(l *lane, err error) {
	if err == nil || l.err != nil {
		return
	}
	l.err, l.synced, l.entries, l.incoming = err, false, nil, nil
	for b := range l.followers {
		b.ready.Raise()
	}
	delete(c.lanes, l.address)
	c.unsettled[l.address] = struct{}{}
	c.work.Raise()
}

// begin is for a new link.
func (l *lane) begin() {
	if l.synced = l.kind == eventLane; !l.synced {
		l.incoming, l.received = map[string]string{}, 0
	}
}

// interrupt is for a link that has broken.
func (l *lane) interrupt() {
	if l.kind == eventLane && l.synced {
		for b := range l.followers {
			b.addGap()
		}
	}
	l.synced, l.incoming = false, nil
}

func (l *lane) receive(body recon.Value) error {
	switch l.received++; {
	case l.err != nil:
	case l.kind == eventLane:
		text := body.String()
		for b := range l.followers {
			b.addCommand(text)
		}
	case l.kind == valueLane:
		l.set("", content{body.String(), body.Kind() > recon.KindExtant})
	default:
		change, _ := warp.ParseChange(body)
		if change.Op != warp.Update && change.Op != warp.Remove {
			return l.wrongKind()
		}
		l.set(change.Key.String(), content{change.Value.String(), change.Op == warp.Update})
	}
	return nil
}

func (l *lane) wrongKind() error {
	return wire.Invalid.Errorf("%s is not a %s lane; see `leat agent list`", l.address, l.kind)
}

// A content is what a key has, if anything.
type content struct {
	text   string
	exists bool
}

func (l *lane) get(key string) (c content) {
	c.text, c.exists = l.entries[key]
	return c
}

func (l *lane) set(key string, now content) {
	entries := l.incoming
	if entries == nil {
		entries = l.entries
		for b := range l.followers {
			b.addChange(key, l.get(key), now)
		}
	}
	if now.exists {
		entries[key] = now.text
	} else {
		delete(entries, key)
	}
}

// finishSync puts the snapshot in place. Followers are told only what differs.
func (l *lane) finishSync() error {
	switch {
	case l.err != nil:
		return nil
	case l.incoming == nil, l.kind == valueLane && l.received != 1:
		return l.wrongKind()
	}
	snapshot := l.incoming
	if l.incoming, l.synced = nil, true; len(l.followers) == 0 {
		l.entries = snapshot
		return nil
	}
	for key := range l.entries {
		if _, remains := snapshot[key]; !remains {
			l.set(key, content{})
		}
	}
	for key, text := range snapshot {
		if now := (content{text, true}); l.get(key) != now {
			l.set(key, now)
		}
	}
	return nil
}
