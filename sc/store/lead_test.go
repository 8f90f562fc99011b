package store_test

import (
	"context"
	"crypto/rand"
	"errors"
	"iter"
	"sync"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/leatstream/leat/internal/wire"
	"github.com/leatstream/leat/sc/store"
)

// disks keeps each node's raft state in memory, behind hooks.
type disks map[int32]*faultyStores

func (d disks) use(cfg *store.Config) {
	d[cfg.NodeID] = newFaultyStores()
	cfg.Stores = d[cfg.NodeID].stores()
}

// stall holds a member's next write, and with it raft's main goroutine, until resume.
func (d disks) stall(m *member) (stalled <-chan struct{}, resume func()) {
	reached, resumed := make(chan struct{}), make(chan struct{})
	d[m.cfg.NodeID].beforeWrite.Store(new(sync.OnceValue(func() error {
		close(reached)
		<-resumed
		return nil
	})))
	resume = sync.OnceFunc(func() { close(resumed) })
	m.g.t.Cleanup(resume)
	return reached, resume
}

func TestOnlyTheLeaderReadsAndDecides(t *testing.T) {
	g := newGroup(t)
	a, b, c := g.three()
	_, err := b.Read(g.ctx)
	wantError(t, err, wire.NotLeader)
	wantError(t, b.Update(g.ctx, putting()), wire.NotLeader)
	wantError(t, b.AddMember(g.ctx, c.identity(true)), wire.NotLeader)
	wantError(t, b.RemoveMember(g.ctx, c.identity(true)), wire.NotLeader)
	must(t, b.HandOver(g.ctx))

	g.put("a", a, b, c)
	wantNotes(t, g.agree(a, b, c), "a")
	leader, known, _ := c.Leader()
	equal(t, known, true)
	equal(t, leader, a.identity(true))
}

func TestPausedLeaderAnswersNothingStale(t *testing.T) { // C1
	g, disk := newGroup(t), disks{}
	old, b, c := g.three(disk.use)
	read := func(ctx context.Context) error {
		_, err := old.Read(ctx)
		return err
	}
	old.isolate()
	stalled, resume := disk.stall(old)
	var before, after errgroup.Group
	before.Go(func() error { return read(g.ctx) })
	<-stalled
	g.put("new", b, c)

	believed, _, _ := old.Leader()
	equal(t, believed, old.identity(true))
	wantError(t, read(g.briefly()), wire.Unavailable)
	wantError(t, old.Update(g.briefly(), putting()), wire.Unavailable)
	wantError(t, old.Update(g.briefly(), func(*store.Txn) error { return errors.New("stale refusal") }), wire.Unavailable)

	after.Go(func() error { return read(g.ctx) })
	g.isolated.Clear()
	resume()
	wantError(t, before.Wait(), wire.NotLeader)
	wantError(t, after.Wait(), wire.NotLeader)
	wantNotes(t, g.agree(old, b, c), "new")
}

func TestRestartedMembersAnswerNothingStale(t *testing.T) { // C1
	g := newGroup(t)
	a, b, c := g.three()
	c.stop()
	g.put("missed", a, b)
	a.stop()
	b.stop()

	c.start()
	b.start()
	g.lead([]*member{c, b}, func(m *member) error {
		view, err := m.Read(g.ctx)
		if err == nil {
			wantNotes(t, view, "missed")
		}
		return err
	})
}

func TestUpdateWhoseRepliesAreLostCommitsOnce(t *testing.T) { // C2
	g := newGroup(t)
	a, b, c := g.three()
	receipt := rand.Text()
	once := func(txn *store.Txn) error {
		if _, done := notes.Get(txn, receipt); done {
			return nil
		}
		return errors.Join(increment(txn), putting(receipt)(txn))
	}
	g.trap.set(receipt, func() { g.deaf.Store(a.cfg.Address, true) })
	wantError(t, a.Update(g.ctx, once), wire.OutcomeUnknown)
	wantNotes(t, g.leader(b, c).View(), receipt, "1")

	g.deaf.Clear()
	g.lead([]*member{a, b, c}, func(m *member) error { return m.Update(g.ctx, once) })
	equal(t, g.agree(a, b, c).Revision(), 1)
}

func TestUncommittedUpdateIsTruncated(t *testing.T) { // C2
	g := newGroup(t)
	a, b, c := g.three()
	text := rand.Text()
	g.trap.set(text, a.isolate)
	lost := make(chan error, 1)
	go func() { lost <- a.Update(g.ctx, putting(text)) }()
	g.until("the entry is sent", func() bool { return has(&g.isolated, a.cfg.Address) })
	a.stop() // with the proposal still waiting for a quorum
	wantError(t, <-lost, wire.OutcomeUnknown)

	g.put("kept", b, c)
	g.isolated.Clear()
	for range 2 { // the second start checks the truncated log
		a.start()
		wantNotes(t, g.agree(a, b, c), "kept")
		a.stop()
	}
}

func TestHandOverEndsOneSpellAndStartsAnother(t *testing.T) {
	g := newGroup(t)
	a, b, c := g.three()
	nextSpell, stop := iter.Pull(a.Lead(g.ctx))
	defer stop()
	first, _ := nextSpell()
	_, _, changed := b.Leader()

	c.stop() // as far ahead as b, but no heir
	must(t, a.HandOver(g.ctx))
	leader, _, _ := a.Leader()
	equal(t, leader, b.identity(true))
	<-changed
	<-first.Done()

	g.put("a", b)
	must(t, b.HandOver(g.ctx))
	second, _ := nextSpell()
	must(t, second.Err())
	wantNotes(t, a.View(), "a")

	a.stop()
	<-second.Done()
	_, more := nextSpell()
	equal(t, more, false)
	must(t, g.ctx.Err())
}

func TestSlowFollowerDiskDeposesNobody(t *testing.T) {
	g, disk := newGroup(t), disks{}
	a, b, c := g.three(disk.use)
	c.stop()
	_, resume := disk.stall(b)
	for range 4 { // more than two leases
		if err := a.Update(g.briefly(), putting("a")); errors.Is(err, wire.NotLeader) {
			t.Fatal(err)
		}
	}
	resume()
	must(t, a.Update(g.ctx, putting("a")))
}
