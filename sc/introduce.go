package sc

import (
	"slices"

	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/sc/policy"
	"github.com/leatstream/leat/sc/store"
)

func (c *Controller) keepIntroducing() {
	for range c.store.Watch(c.open) {
		c.introduce()
	}
}

// introduce tells the node's beacon what this controller knows.
func (c *Controller) introduce() {
	c.cfg.Beacon.Update(func(own *leatv1.Introduction) {
		view := c.store.View()
		own.Leads, own.Revision, own.Nodes = c.leads(), view.Revision(), nil
		for _, node := range policy.Nodes(view) {
			own.Nodes = append(own.Nodes, &leatv1.NodeStatus{Node: node, Online: isOnline(node)})
		}
		c.markVoters(own.GetNodes())
		own.Controllers = c.addresses(view)
	})
}

func (c *Controller) markVoters(statuses []*leatv1.NodeStatus) {
	voters := c.voters()
	for _, status := range statuses {
		status.Voter = slices.ContainsFunc(voters, func(member store.Member) bool { return is(member, status.GetNode()) })
	}
}

// addresses are where the controllers may be. Raft knows its members before any
// metadata has been applied.
func (c *Controller) addresses(view store.View) []string {
	addresses := []string{c.self.GetAddress()}
	for _, member := range c.store.Members() {
		if !is(member, c.self) {
			addresses = append(addresses, member.Address)
		}
	}
	for _, node := range controllers(view) {
		if node.GetFolderId() != c.self.GetFolderId() {
			addresses = append(addresses, node.GetAddress())
		}
	}
	slices.Sort(addresses)
	return slices.Compact(addresses)
}
