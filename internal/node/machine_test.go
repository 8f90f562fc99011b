package node_test

import (
	"context"
	"sync"

	"github.com/leatstream/leat/internal/node"
	"github.com/leatstream/leat/internal/testcluster"
)

// A machine runs one node at a time. Unlike its member it can be waited for by itself,
// whatever cluster its flags put it in, and it hands out its node.
type machine struct {
	*testcluster.Member
	abandon context.CancelFunc
	outcome func() (*node.Node, error) // nil while stopped
}

func (m *machine) launch(ctx context.Context) {
	if m.outcome != nil {
		return
	}
	m.Host.Revive()
	ctx, m.abandon = context.WithCancel(ctx)
	config := m.Config
	outcome := sync.OnceValues(func() (*node.Node, error) { return node.Start(ctx, config) })
	go func() { _, _ = outcome() }()
	m.outcome = outcome
}

// start launches the node if need be, and waits for it.
func (m *machine) start(ctx context.Context) (*node.Node, error) {
	m.launch(ctx)
	running, err := m.outcome()
	if err != nil {
		m.abandon()
		m.outcome = nil
	}
	return running, err
}

func (m *machine) Stop() error { return m.end((*node.Node).Close) }

func (m *machine) Kill() error {
	m.Host.Kill()
	return m.end((*node.Node).Kill)
}

func (m *machine) end(stop func(*node.Node) error) error {
	if m.outcome == nil {
		return nil
	}
	m.abandon()
	running, _ := m.outcome()
	if m.outcome = nil; running == nil {
		return nil
	}
	return stop(running)
}
