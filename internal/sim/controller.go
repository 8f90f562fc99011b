package sim

import (
	"errors"
	"slices"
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

// replace is the operator's answer to a wiped node that has not taken its old place yet.
func (c *controller) replace(n *node) {
	if c.down > 0 || c.known[n.id].GetFolderId() == n.folderID() {
		return
	}
	var err error
	for done := false; !done && err == nil; {
		err = c.update(func(txn *store.Txn) (err error) {
			done, err = policy.ReplaceNode(txn, &leatv1.ReplaceNodeRequest{NodeId: n.id})
			return err
		})
	}
	c.tracef("replace n%d: %v", n.id, err)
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

// move is an operator's command, which the controller may refuse.
func (c *controller) move(p *partition) {
	var to []int32
	for _, i := range c.Perm(len(c.nodes))[:p.config.GetReplicas()] {
		to = append(to, c.nodes[i].id)
	}
	c.moveTo(p, to)
}

// handOver makes a replica the preferred leader, and has it lead at once.
func (c *controller) handOver(p *partition, to *node) {
	order := slices.Clone(p.state.GetReplicas())
	if i := slices.Index(order, to.id); i >= 0 && len(p.state.GetTarget()) == 0 && c.down == 0 {
		order[0], order[i] = order[i], order[0]
		c.moveTo(p, order)
		c.tend(policy.Chores{Balance: true})
	}
}

func (c *controller) moveTo(p *partition, to []int32) {
	err := c.update(func(txn *store.Txn) error {
		return policy.MovePartition(txn, &leatv1.MovePartitionRequest{Topic: p.name, To: to})
	})
	c.tracef("move %s to %v: %v", p.name, to, err)
}
