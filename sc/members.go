package sc

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/sc/policy"
	"github.com/leatstream/leat/sc/store"
)

// memberPatience bounds the wait for one member to catch up, so that others get a turn.
const memberPatience = 5 * time.Second

// is reports whether a raft member is a node. A wiped node is another member (C5).
func is(member store.Member, node *leatv1.Node) bool {
	return member.NodeID == node.GetId() && member.FolderID == node.GetFolderId()
}

// controllers returns the nodes that should be raft's members.
func controllers(view store.View) []*leatv1.Node {
	return slices.DeleteFunc(policy.Nodes(view), func(node *leatv1.Node) bool {
		return !slices.Contains(node.GetRoles(), leatv1.Role_ROLE_SC) || node.GetState() == leatv1.NodeState_NODE_STATE_VACANT
	})
}

func (c *Controller) voters() []store.Member {
	return slices.DeleteFunc(c.store.Members(), func(member store.Member) bool { return !member.Voter })
}

// Votes reports whether a data folder has a vote, as far as this controller knows.
func (c *Controller) Votes(folderID string) bool {
	return slices.ContainsFunc(c.voters(), func(member store.Member) bool { return member.FolderID == folderID })
}

// keepMembers has raft's members follow the registered controllers.
func (c *Controller) keepMembers(spell context.Context) {
	added := map[life]bool{} // a node keeps its address through a life
	for range c.store.Watch(spell) {
		c.persist(spell, "change raft's members", func() error {
			defer c.introduce()
			wanted := controllers(c.store.View())
			if len(wanted) == 0 {
				return nil // the founder has yet to register
			}
			return errors.Join(c.removeMembers(spell, wanted), c.addMembers(spell, wanted, added))
		})
	}
}

func (c *Controller) removeMembers(spell context.Context, wanted []*leatv1.Node) (err error) {
	for _, member := range c.store.Members() {
		switch {
		case slices.ContainsFunc(wanted, func(node *leatv1.Node) bool { return is(member, node) }):
		case is(member, c.self):
			err = errors.Join(err, c.store.HandOver(spell), wire.Unavailable.Errorf("only another leader can remove this one"))
		default:
			err = errors.Join(err, c.store.RemoveMember(spell, member))
		}
	}
	return err
}

func (c *Controller) addMembers(spell context.Context, wanted []*leatv1.Node, added map[life]bool) (err error) {
	maps.DeleteFunc(added, func(life life, _ bool) bool {
		return !slices.ContainsFunc(wanted, func(node *leatv1.Node) bool { return lifeOf(node) == life })
	})
	for _, node := range wanted {
		if !isOnline(node) || added[lifeOf(node)] {
			continue
		}
		ctx, cancel := context.WithTimeout(spell, memberPatience)
		failure := c.store.AddMember(ctx, store.Member{NodeID: node.GetId(), FolderID: node.GetFolderId(), Address: node.GetAddress()})
		cancel()
		added[lifeOf(node)], err = failure == nil, errors.Join(err, failure)
	}
	return err
}
