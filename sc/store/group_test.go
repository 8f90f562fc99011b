package store_test

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"google.golang.org/grpc"

	"github.com/leatstream/leat/internal/auth"
	"github.com/leatstream/leat/internal/wire"
	"github.com/leatstream/leat/sc/store"
)

// A group is real stores that call each other over loopback.
type group struct {
	network
	t   *testing.T
	ctx context.Context
}

// A member is a store and its server, which can be stopped and started again.
type member struct {
	*store.Store
	g      *group
	cfg    store.Config
	caller auth.Principal // whom its server takes every caller for
	server *grpc.Server   // nil while stopped
}

func newGroup(t *testing.T) *group {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	return &group{t: t, ctx: ctx}
}

// three starts three voters, and returns the leader first.
func (g *group) three(change ...func(*store.Config)) (a, b, c *member) {
	a, b, c = g.start(1, change...), g.start(2, change...), g.start(3, change...)
	g.add(b, a)
	g.add(c, a, b)
	g.until("each knows that all three vote", func() bool { // else two of them may not elect a leader
		known := slices.Concat(a.Members(), b.Members(), c.Members())
		return len(known) == 9 && !slices.ContainsFunc(known, func(m store.Member) bool { return !m.Voter })
	})
	switch g.leader(a, b, c) {
	case b:
		return b, a, c
	case c:
		return c, a, b
	}
	return a, b, c
}

// start starts a node with a new data folder. Node 1 founds the cluster.
func (g *group) start(id int32, change ...func(*store.Config)) *member {
	m := &member{g: g, cfg: config(g.t), caller: auth.Anyone()}
	m.cfg.NodeID, m.cfg.FolderID, m.cfg.Address = id, rand.Text(), fmt.Sprint("node-", id)
	m.cfg.Found, m.cfg.Join = id == 1, id != 1
	for _, apply := range change {
		apply(&m.cfg)
	}
	m.start()
	g.t.Cleanup(m.stop)
	return m
}

type callerStream struct {
	grpc.ServerStream
	caller auth.Principal
}

func (s callerStream) Context() context.Context {
	return auth.WithPrincipal(s.ServerStream.Context(), s.caller)
}

func (m *member) start() {
	m.g.t.Helper()
	var err error
	m.cfg.Dial = m.g.dialer(m.cfg.Address)
	m.Store, err = store.Open(m.g.ctx, m.cfg)
	must(m.g.t, err)
	m.cfg.Found, m.cfg.Join = false, false

	server := wire.NewServer(new(wire.Pool), grpc.StreamInterceptor(
		func(service any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, handle grpc.StreamHandler) error {
			return handle(service, callerStream{stream, m.caller})
		}))
	m.Serve(server)
	port, err := wire.ListenTCP(m.g.ctx, "127.0.0.1:0")
	must(m.g.t, err)
	m.server = server
	m.g.ports.Store(m.cfg.Address, port.Addr().String())
	go func() { _ = server.Serve(port) }() // ends at stop
}

// stop tells nobody.
func (m *member) stop() {
	if m.server != nil {
		m.g.ports.Delete(m.cfg.Address)
		must(m.g.t, m.Close())
		m.server.Stop()
		m.server = nil
	}
}

func (m *member) identity(voter bool) store.Member {
	return store.Member{NodeID: m.cfg.NodeID, FolderID: m.cfg.FolderID, Address: m.cfg.Address, Voter: voter}
}

func (m *member) isolate() { m.g.isolated.Store(m.cfg.Address, true) }

func (g *group) until(what string, holds func() bool) {
	g.t.Helper()
	for !holds() {
		if !wire.Pause(g.ctx, 10*time.Millisecond) {
			g.t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// briefly is a context for a call that must never succeed.
func (g *group) briefly() context.Context {
	ctx, cancel := context.WithTimeout(g.ctx, 300*time.Millisecond)
	g.t.Cleanup(cancel)
	return ctx
}

// lead repeats a call on some members until one of them, as leader, completes it.
func (g *group) lead(among []*member, call func(*member) error) (leader *member) {
	g.t.Helper()
	g.until("a leader answers", func() bool {
		for _, leader = range among {
			if err := call(leader); !errors.Is(err, wire.NotLeader) && !errors.Is(err, wire.OutcomeUnknown) {
				must(g.t, err)
				return true
			}
		}
		return false
	})
	return leader
}

func (g *group) leader(among ...*member) *member {
	g.t.Helper()
	return g.lead(among, func(m *member) error {
		_, err := m.Read(g.ctx)
		return err
	})
}

func (g *group) add(newcomer *member, among ...*member) {
	g.t.Helper()
	g.lead(among, func(m *member) error { return m.AddMember(g.ctx, newcomer.identity(false)) })
}

func (g *group) put(name string, among ...*member) {
	g.t.Helper()
	g.lead(among, func(m *member) error { return m.Update(g.ctx, putting(name)) })
}

// agree waits until all have the leader's revision, and compares their states there.
func (g *group) agree(all ...*member) store.View {
	g.t.Helper()
	want := g.leader(all...).View()
	for _, m := range all {
		g.until("a member catches up", func() bool { return m.View().Revision() >= want.Revision() })
		equal(g.t, m.View().Revision(), want.Revision())
		wantNotes(g.t, m.View(), texts(notes.List(want, ""))...)
	}
	return want
}
