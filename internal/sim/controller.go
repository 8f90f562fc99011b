package sim

import (
	"errors"
	"time"

	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/sc/policy"
	"github.com/leatstream/leat/sc/store"
)

const (
	clusterID       = "sim"
	pulseInterval   = 500 * time.Millisecond
	lease           = 4 * time.Second
	balanceInterval = 5 * time.Second
)

// A controller is the product's policy on one consistent store, as raft makes it seem.
type controller struct {
	*world
	state   *store.State
	down    int // outages
	tending bool
	known   [maxNodes + 1]*leatv1.Node
	heard   [maxNodes + 1]time.Duration
}

func (c *controller) run() {
	c.every(pulseInterval, func() bool {
		c.takePulses()
		return true
	})
	c.every(balanceInterval, func() bool {
		if c.down == 0 {
			c.tend(policy.Chores{Balance: true})
		}
		return true
	})
}

// update commits a decision, and sets off all that follows from it.
func (c *controller) update(decide func(*store.Txn) error) error {
	before := c.state.View()
	txn := before.Begin()
	if err := decide(txn); err != nil {
		return err
	}
	if err := c.state.Commit(txn); err != nil {
		c.failf("the controller cannot commit: %v", err)
	}
	view := c.state.View()
	if view.Revision() == before.Revision() {
		return nil
	}
	for _, n := range policy.Nodes(view) {
		if old := c.known[n.GetId()]; old.GetState() != n.GetState() || old.GetIncarnation() != n.GetIncarnation() {
			c.tracef("r%d: n%d is %v as incarnation %d", view.Revision(), n.GetId(), n.GetState(), n.GetIncarnation())
		}
		c.known[n.GetId()] = n
	}
	for _, p := range c.partitions {
		p.observe(view)
	}
	for _, n := range c.nodes {
		if n.serving() {
			n.running.watch.wake()
		}
	}
	c.tendSoon()
	return nil
}

// must is update for a decision that cannot be refused.
func (c *controller) must(decide func(*store.Txn)) {
	_ = c.update(func(txn *store.Txn) error {
		decide(txn)
		return nil
	})
}

func (c *controller) tendSoon() {
	if c.tending {
		return
	}
	c.tending = true
	c.after(c.latency(controllerHost, controllerHost), func() {
		if c.tending = false; c.down == 0 {
			c.tend(policy.Chores{})
		}
	})
}

func (c *controller) tend(chores policy.Chores) {
	for from, more := "", true; more; more = from != "" {
		c.must(func(txn *store.Txn) { from = policy.Tend(txn, from, chores) })
	}
}

func (c *controller) takePulses() {
	for _, n := range c.nodes {
		switch {
		case c.down > 0: // The next raft leader gives every node a whole lease (C4).
			c.heard[n.id] = c.now
		case n.serving() && n.running.responsive() && c.connected(n.id, controllerHost):
			c.heard[n.id] = c.now
			c.judge(n.id, n.running.incarnation, true)
		case c.now-c.heard[n.id] > lease:
			c.judge(n.id, c.known[n.id].GetIncarnation(), false)
		}
	}
}

func (c *controller) judge(id int32, incarnation int64, online bool) {
	if online != (c.known[id].GetState() == leatv1.NodeState_NODE_STATE_ONLINE) {
		c.must(func(txn *store.Txn) { policy.SetOnline(txn, id, incarnation, online) })
	}
}

// refusedBy is the verdict on a process whose port has closed.
func (c *controller) refusedBy(p *process) { c.judge(p.id, p.incarnation, false) }

// register returns nil if the process has to ask again.
func (c *controller) register(p *process, request *leatv1.RegisterRequest) (recorded *leatv1.Node, revision uint64) {
	var err error
	for recorded == nil && err == nil {
		err = c.update(func(txn *store.Txn) (err error) {
			recorded, err = policy.Register(txn, clusterID, request)
			return err
		})
	}
	if err == nil {
		c.heard[p.id] = c.now
		return recorded, c.state.View().Revision()
	}
	p.tracef("cannot register: %v", err)
	return nil, 0
}

func (c *controller) change(request *leatv1.ChangePartitionsRequest) {
	err := c.update(func(txn *store.Txn) error { return policy.ChangePartitions(txn, request) })
	if err != nil && !errors.Is(err, wire.WrongIdentity) {
		c.failf("the controller refuses %v: %v", request, err)
	}
}

func (c *controller) leave(p *process) (revision uint64) {
	c.must(func(txn *store.Txn) { policy.Leave(txn, p.id, p.incarnation) })
	c.tend(policy.Chores{})
	return c.state.View().Revision()
}
