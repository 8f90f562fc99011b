package sc

import (
	"github.com/leatstream/leat/sc/policy"
	"github.com/leatstream/leat/sc/store"
)

// Raft says how far the controller has got in raft, and whether it leads.
func (c *Controller) Raft() (status store.Status, leads bool) { return c.store.Status(), c.leads() }

// Census describes the cluster from memory. It is empty unless the controller leads.
func (c *Controller) Census() policy.Census {
	if !c.leads() {
		return policy.Census{}
	}
	return policy.TakeCensus(c.store.View())
}
