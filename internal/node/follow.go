package node

import (
	"cmp"
	"slices"

	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/sc/link"
)

// followCluster keeps up with the controllers' addresses and the node's own standing.
func (n *Node) followCluster(remembered []string) {
	for {
		survey := n.link.Survey()
		n.beacon.Update(func(own *leatv1.Introduction) { own.Adrift = survey.Leader == nil })
		var err error
		if remembered, err = n.remember(survey, remembered); err != nil {
			n.cfg.Logger.Warn("cannot record where the controllers are", "error", err)
		}
		if err := cmp.Or(checkEra(survey), n.checkStanding(survey.Latest)); err != nil {
			n.dismiss(err)
		}
		select {
		case <-survey.Changed:
		case <-n.running.Done():
			return
		}
	}
}

// remember records where the other controllers are, so that a restart needs no flags.
// It returns what is on record.
func (n *Node) remember(survey link.Survey, remembered []string) ([]string, error) {
	others := slices.DeleteFunc(slices.Clone(survey.Controllers), func(address string) bool { return address == n.addr })
	if n.controller == nil { // for those who join through this node
		n.beacon.Update(func(own *leatv1.Introduction) { own.Controllers = others })
	}
	if slices.Equal(others, remembered) {
		return remembered, nil
	}
	if err := n.folder.saveControllers(others); err != nil {
		return remembered, err
	}
	return others, nil
}

// checkStanding says why the node is no longer a member, by metadata newer than its start.
func (n *Node) checkStanding(latest *leatv1.Introduction) error {
	self := n.registered.GetNode()
	switch known := find(latest, func(node *leatv1.Node) bool { return node.GetId() == self.GetId() }).GetNode(); {
	case latest.GetRevision() <= n.registered.GetRevision():
		return nil
	case known == nil:
		return wire.WrongIdentity.Errorf("node %d has been removed from the cluster", self.GetId())
	case known.GetFolderId() != self.GetFolderId() || known.GetIncarnation() != self.GetIncarnation():
		return wire.WrongIdentity.Errorf("node %d has been replaced", self.GetId())
	}
	return nil
}
