package downlink_test

import (
	"errors"
	"maps"
	"testing"
	"time"

	"github.com/leatstream/leat/downlink"
	"github.com/leatstream/leat/leattest"
)

func TestALoopIsToldWhatChangedWhileTheConnectionWasLost(t *testing.T) {
	s := newSite(t)
	w, direct := s.newWire(), s.connect()
	onStatus, status := statuses()
	c := s.connect(downlink.Addresses(w.Addr().String()), onStatus)
	writer, m := openCart(s, direct), openCart(s, c)
	s.must(m.PutAll(s.ctx, maps.All(map[string]int{"changed": 1, "removed": 2, "same": 3})))
	updates := pull(s, m.Updates(s.ctx))
	updates.gives(changed("changed", 0, 1), changed("removed", 0, 2), changed("same", 0, 3))
	events, err := downlink.OpenEvents[int](s.ctx, c, "/unit/0", "publish")
	s.must(err)

	w.cut()
	s.fails(<-status, downlink.ErrUnavailable)
	s.must(writer.Remove(s.ctx, "removed"))
	s.must(writer.Put(s.ctx, "changed", 4))
	s.equal([]any{m.Synced(), m.Len()}, []any{false, 3})
	written := make(chan error)
	go func() { written <- m.Put(s.ctx, "waited", 5) }()

	w.mend()
	s.must(<-written)
	s.must(<-status)
	s.equal(m.Synced(), true)
	updates.gives(changed("removed", 2, 0), changed("changed", 1, 4), changed("waited", 0, 5))
	s.must(direct.Command(s.ctx, "/unit/0", "publish", 6))
	commands := pull(s, events.Commands(s.ctx))
	commands.givesError(downlink.ErrMissed)
	commands.gives(6)
}

func TestASilentNodeIsLeft(t *testing.T) {
	s := newSite(t)
	w := s.newWire()
	onStatus, status := statuses()
	c := s.connect(downlink.Addresses(w.Addr().String()), downlink.Timeout(time.Second), onStatus)
	w.mute()
	err := c.Command(s.ctx, "/unit/0", "level", 1)
	if !errors.Is(err, downlink.ErrOutcomeUnknown) || errors.Is(err, downlink.ErrUnavailable) {
		t.Fatalf("a write that was sent: got %v", err)
	}
	s.fails(<-status, downlink.ErrUnavailable)
	s.fails(c.Command(s.ctx, "/unit/0", "level", 2), downlink.ErrUnavailable)

	w.mend()
	s.must(<-status)
	got, _, err := openLevel[int](s, s.connect()).Get()
	s.equal([]any{got, err}, []any{1, nil})
}

func TestDownlinksMoveToAnotherNode(t *testing.T) {
	s := newSite(t, leattest.Nodes(3))
	nodes, err := s.Client().Admin().Nodes(s.ctx)
	s.must(err)
	first := s.Leader("agent.unit", 0)
	onStatus, status := statuses()
	m := openCart(s, s.connect(downlink.Addresses(nodes[first-1].HTTPAddress, "warp://"+nodes[first%3].HTTPAddress), onStatus))
	s.must(m.Put(s.ctx, "before", 1))
	s.Kill(first)
	s.fails(<-status, downlink.ErrUnavailable)
	s.must(m.Put(s.ctx, "after", 2))
	s.holds(m, entry{"after", 2}, entry{"before", 1})
}
