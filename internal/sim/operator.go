package sim

import (
	"fmt"
	"slices"

	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/sc/policy"
	"github.com/leatstream/leat/sc/store"
)

// command is an operator's, who takes no for an answer.
func (c *controller) command(what string, decide func(*store.Txn) (done bool, err error)) {
	var err error
	for done := c.down > 0; !done && err == nil; {
		err = c.update(func(txn *store.Txn) (err error) {
			done, err = decide(txn)
			return err
		})
		c.tracef("%s: %v", what, err)
	}
}

// replace gives up the data of a wiped node that has not taken its old place yet.
func (c *controller) replace(n *node) {
	if c.known[n.id].GetFolderId() != n.folderID() {
		c.command(fmt.Sprint("replace n", n.id), func(txn *store.Txn) (bool, error) {
			return policy.ReplaceNode(txn, &leatv1.ReplaceNodeRequest{NodeId: n.id})
		})
	}
}

func (c *controller) drain(n *node, cancel bool) {
	c.command(fmt.Sprintf("drain n%d, cancel %t", n.id, cancel), func(txn *store.Txn) (bool, error) {
		return true, policy.DrainNode(txn, &leatv1.DrainNodeRequest{NodeId: n.id, Cancel: cancel})
	})
}

func (c *controller) rebalance() {
	c.command("rebalance", func(txn *store.Txn) (bool, error) { return policy.Rebalance(txn) == 0, nil })
}

// move sends a partition to any nodes.
func (c *controller) move(p *partition) {
	var to []int32
	for _, i := range c.Perm(len(c.nodes))[:p.config.GetReplicas()] {
		to = append(to, c.nodes[i].id)
	}
	c.moveTo(p, to)
}

func (c *controller) moveTo(p *partition, to []int32) {
	c.command(fmt.Sprintf("move %s to %v", p.name, to), func(txn *store.Txn) (bool, error) {
		return true, policy.MovePartition(txn, &leatv1.MovePartitionRequest{Topic: p.name, To: to})
	})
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
