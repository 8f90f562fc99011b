package policy

import (
	"math"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

const maxNodeBytes = 4 << 10

// identify returns the node of a request with the ID and incarnation that it is to
// have, or refuses one that is not what it claims to be (S7).
func (e *editor) identify(clusterID string, req *leatv1.RegisterRequest) (*leatv1.Node, error) {
	if err := checkRequest(clusterID, req); err != nil {
		return nil, err
	}
	node, empty := proto.CloneOf(req.GetNode()), req.GetClusterId() == ""
	if owner, ok := formerFolders.Get(e.txn, node.GetFolderId()); ok {
		return nil, wire.WrongIdentity.Errorf("this data folder was given up when node %d was removed or replaced: "+
			"start with an empty one to join again", owner.GetValue())
	}
	if node.GetId() == 0 {
		node.Id = e.chooseID(node)
	}
	if !e.fits(node, node.GetId()) {
		return nil, wire.Invalid.Errorf("node %d holds replicas, so it has to be an SPU: give it that role, or drain it first", node.GetId())
	}
	if known := e.folderOwner(node.GetFolderId()); known != nil {
		if err := checkRestart(known, node, empty); err != nil {
			return nil, err
		}
		node.Incarnation = max(node.GetIncarnation(), known.GetIncarnation())
		return node, nil
	}
	if err := e.checkNewFolder(node, empty); err != nil {
		return nil, err
	}
	node.Incarnation = max(node.GetIncarnation(), lastKnown(e.txn, node.GetId()).GetIncarnation()+1) // R6
	return node, nil
}

func checkRequest(clusterID string, req *leatv1.RegisterRequest) error {
	node, empty := req.GetNode(), req.GetClusterId() == ""
	switch {
	case node.GetId() < 0 || node.GetId() == 0 && !empty || node.GetFolderId() == "":
		return wire.Invalid.Errorf("a node needs an ID above zero and the ID of its data folder")
	case proto.Size(node) > maxNodeBytes:
		return wire.Invalid.Errorf("node %d describes itself in more than %d bytes", node.GetId(), maxNodeBytes)
	case !empty && req.GetClusterId() != clusterID:
		return wire.WrongIdentity.Errorf("the data folder of node %d belongs to cluster %s, and this is cluster %q",
			node.GetId(), quote(req.GetClusterId()), clusterID)
	}
	return nil
}

func (r roster) folderOwner(folderID string) *leatv1.Node {
	for _, id := range r.ids {
		if r.byID[id].GetFolderId() == folderID {
			return r.byID[id]
		}
	}
	return nil
}

// fits reports whether a node can hold the replicas of an ID.
func (e *editor) fits(node *leatv1.Node, id int32) bool {
	return isSPU(node) || e.loads[id].replicas == 0
}

// chooseID returns the ID that an earlier try was given, or a vacant one, or the
// lowest that no node has had.
func (e *editor) chooseID(node *leatv1.Node) int32 {
	if known := e.folderOwner(node.GetFolderId()); known != nil {
		return known.GetId()
	}
	places := keep(e.ids, func(id int32) bool { return !e.hasData(id) && !e.draining(id) && e.fits(node, id) })
	if len(places) > 0 {
		here := func(id int32) bool { return e.byID[id].GetAddress() == node.GetAddress() }
		return slices.MinFunc(places, func(a, b int32) int { return prefer(here(a), here(b)) })
	}
	id := int32(1)
	for id < math.MaxInt32 && lastKnown(e.txn, id) != nil {
		id++
	}
	return id
}

// checkRestart refuses a known folder unless this is its node's next start, or
// another try at the last one.
func checkRestart(known, node *leatv1.Node, empty bool) error {
	sameStart := node.GetStartId() == known.GetStartId() && (node.GetStartId() != "" ||
		node.GetAddress() == known.GetAddress() && (empty || node.GetIncarnation() == known.GetIncarnation()))
	switch {
	case known.GetId() != node.GetId():
		return wire.WrongIdentity.Errorf("node %d has the data folder of node %d, or a copy of it", node.GetId(), known.GetId())
	case sameStart && node.GetIncarnation() <= known.GetIncarnation():
		return nil
	case node.GetIncarnation() > known.GetIncarnation()+1 && !node.GetRejoining():
		return wire.WrongIdentity.Errorf("the controller's files are an out-of-date copy: this is start number %d of node %d, "+
			"and the last that they know of is number %d", node.GetIncarnation(), node.GetId(), known.GetIncarnation())
	case node.GetIncarnation() <= known.GetIncarnation():
		return wire.WrongIdentity.Errorf("the data folder of node %d is an out-of-date copy: this is its start number %d, "+
			"and the cluster has already seen number %d", node.GetId(), node.GetIncarnation(), known.GetIncarnation())
	}
	return nil
}

// checkNewFolder lets an empty folder take the place of a known one only if no
// committed record goes with that (R7).
func (e *editor) checkNewFolder(node *leatv1.Node, empty bool) error {
	id := node.GetId()
	awaited := e.byID[id].GetRejoining() && !e.online(id)
	switch {
	case e.byID[id] == nil:
		return nil
	case !empty && node.GetRejoining() && (awaited || !e.hasData(id)):
		return nil // it took that place without the recovered metadata's knowing
	case empty && awaited:
		return wire.Unavailable.Errorf("the cluster has been recovered, and waits for the data of node %d: "+
			"start that node with its own folder, or give it up with `leat node replace %[1]d`", id)
	case !empty:
		return wire.WrongIdentity.Errorf("node %d is known with another data folder: this one was wiped or swapped", id)
	case !e.hasData(id):
		return nil
	case e.online(id):
		return wire.Unavailable.Errorf("node %d is still online with another data folder: an empty one can take its place once it has stopped", id)
	}
	for _, p := range partitions.List(e.txn, "") {
		if slices.Equal(p.GetInSync(), []int32{id}) {
			return wire.WrongIdentity.Errorf("the data folder of node %d is empty, and its old one has the only in-sync replica of partition %s: "+
				"restore that folder, or give up its records with `leat node replace %[1]d`",
				id, label(topicByID(e.txn, p.GetTopicId()).GetName(), p.GetIndex()))
		}
	}
	return nil
}
