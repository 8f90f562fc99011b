package testcluster

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/leatstream/leat/internal/faultnet"
	"github.com/leatstream/leat/internal/node"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

// A Member is a node through all its starts and stops. Its addresses stay the same.
type Member struct {
	// Config is for the next start.
	Config node.Config
	Host   *faultnet.Host

	mu  sync.Mutex // held through a stop, so that the next start finds the folder free
	run *run       // nil while stopped
}

// A run is one start of a node.
type run struct {
	abandon context.CancelFunc
	started chan struct{} // closed once node or err is set
	node    *node.Node
	err     error
}

func (m *Member) controls() bool { return slices.Contains(m.Config.Roles, leatv1.Role_ROLE_SC) }

// Launch begins to start the member, unless it is up.
func (m *Member) Launch() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.run != nil {
		return
	}
	m.Host.Revive()
	ctx, cancel := context.WithCancel(context.Background())
	r, config := &run{abandon: cancel, started: make(chan struct{})}, m.Config
	m.run = r
	go func() {
		defer close(r.started)
		r.node, r.err = node.Start(ctx, config)
	}()
}

// Up reports whether the member has been launched, and not stopped since.
func (m *Member) Up() bool { return m.current() != nil }

// Node returns the node of a member that has started.
func (m *Member) Node() *node.Node { return m.current().node }

func (m *Member) current() *run {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.run
}

// await returns once the member is not starting. A failed start is reported once,
// and leaves it stopped.
func (m *Member) await(ctx context.Context) error {
	r := m.current()
	if r == nil {
		return nil
	}
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-r.started:
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if r.err == nil || m.run != r {
		return nil
	}
	r.abandon()
	m.run = nil
	return r.err
}

// Stop stops the member as SIGTERM would, unless it is stopped.
func (m *Member) Stop() error { return m.end((*node.Node).Close) }

// Kill stops the member at once, and lets it tell nobody.
func (m *Member) Kill() error {
	m.Host.Kill()
	return m.end((*node.Node).Kill)
}

func (m *Member) end(stop func(*node.Node) error) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	r := m.run
	if r == nil {
		return nil
	}
	m.run = nil
	r.abandon()
	<-r.started
	switch {
	case r.err == nil:
		return stop(r.node)
	case errors.Is(r.err, context.Canceled):
		return nil
	}
	return r.err
}
