package store_test

import (
	"log/slog"
	"strings"
	"sync"
	"testing"

	"github.com/leatstream/leat/internal/auth"
	"github.com/leatstream/leat/internal/wire"
	"github.com/leatstream/leat/sc/store"
)

func TestNewcomerVotesOnlyOnceItHasCaughtUp(t *testing.T) {
	g := newGroup(t)
	a, b := g.start(1), g.start(2)
	b.stop()
	g.until("it is a member", func() bool {
		wantFailure(t, a.AddMember(g.briefly(), b.identity(true)))
		return len(a.Members()) == 2
	})
	equal(t, a.Members(), []store.Member{a.identity(true), b.identity(false)})
	must(t, a.Update(g.ctx, putting("a")))
	must(t, a.HandOver(g.ctx))

	b.start() // with no entries, and no longer allowed to start afresh
	g.add(b, a)
	g.add(b, a, b)
	wantNotes(t, g.agree(a, b), "a")
	equal(t, b.Members(), []store.Member{a.identity(true), b.identity(true)})
}

func wantFailure(t *testing.T, err error) {
	t.Helper()
	if !wire.Passing(err) {
		t.Fatalf("got %v, want an error worth a retry", err)
	}
}

func TestStrangersAreRefused(t *testing.T) { // S7
	g := newGroup(t)
	a := g.start(1)
	foreign := g.start(2, func(cfg *store.Config) { cfg.ClusterID = "another" })
	guarded := g.start(3)
	guarded.stop()
	guarded.caller = auth.Principal{Name: "admin", Admin: true}
	guarded.start()
	for _, m := range []*member{foreign, guarded} {
		wantFailure(t, a.AddMember(g.briefly(), m.identity(true)))
		_, known, _ := m.Leader()
		equal(t, known, false)
	}
}

func TestWipedNodeIsANewMember(t *testing.T) { // C5
	g := newGroup(t)
	a, b, old := g.three()
	g.put("a", a, b, old)
	old.stop()
	wiped := g.start(old.cfg.NodeID, func(cfg *store.Config) { cfg.Found, cfg.Join = false, true })

	b.stop()
	wantFailure(t, a.Update(g.ctx, putting("a"))) // the wiped node makes no quorum
	equal(t, len(wiped.Members()), 0)

	b.start()
	g.add(wiped, a, b)
	leader := g.lead([]*member{a, b}, func(m *member) error { return m.RemoveMember(g.ctx, old.identity(true)) })
	equal(t, leader.Members(), []store.Member{a.identity(true), b.identity(true), wiped.identity(true)})
	a.stop()
	g.put("b", b, wiped)
	wantNotes(t, g.agree(b, wiped), "a", "b")
}

func TestRemovalKeepsAQuorum(t *testing.T) {
	g := newGroup(t)
	a, b, c := g.three()
	c.stop()
	wantError(t, a.RemoveMember(g.ctx, a.identity(true)), wire.Invalid)
	wantError(t, a.RemoveMember(g.ctx, b.identity(true)), wire.Unavailable)
	for _, m := range []*member{c, c, b} {
		g.lead([]*member{a}, func(*member) error { return a.RemoveMember(g.ctx, m.identity(true)) })
	}
	b.stop()
	equal(t, a.Members(), []store.Member{a.identity(true)})
	must(t, a.Update(g.ctx, putting("a")))
}

type logLines struct {
	sync.Mutex
	text strings.Builder
}

func (l *logLines) Write(line []byte) (int, error) {
	l.Lock()
	defer l.Unlock()
	return l.text.Write(line)
}

func (l *logLines) count(part string) int {
	l.Lock()
	defer l.Unlock()
	return strings.Count(l.text.String(), part)
}

func TestAbsenceIsLoggedOnceAndBringsNoBackoff(t *testing.T) {
	g, lines := newGroup(t), new(logLines)
	a, b := g.start(1, func(cfg *store.Config) {
		cfg.Logger = slog.New(slog.NewTextHandler(lines, &slog.HandlerOptions{Level: slog.LevelDebug}))
	}), g.start(2)
	b.stop()
	for range 3 {
		wantFailure(t, a.AddMember(g.briefly(), b.identity(true)))
	}
	g.until("the absence is noticed", func() bool { return lines.count("cannot reach") > 0 })
	equal(t, lines.count("level=WARN"), 1)
	equal(t, lines.count("failed to appendEntries"), 0) // raft backs off at each of these

	b.start()
	g.add(b, a)
	g.until("the return is noticed", func() bool { return lines.count("reached a controller again") > 0 })
}

func (m *member) move() {
	m.stop()
	m.cfg.Address += "-moved"
	m.start()
}
