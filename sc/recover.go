package sc

import (
	"context"
	"log/slog"
	"slices"

	"github.com/leatstream/leat/internal/auth"
	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/sc/policy"
	"github.com/leatstream/leat/sc/store"
)

// A Salvage is the metadata in a stopped controller's folder, ready for a cluster to go on from.
type Salvage struct {
	self  *leatv1.Node
	state *store.State
}

// OpenSalvage reads the folder of a node's controller.
func OpenSalvage(dir, clusterID string, self *leatv1.Node) (*Salvage, error) {
	s := &Salvage{self: self}
	var err error
	if s.state, err = store.Salvage(s.storeConfig(dir, clusterID)); err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(controllers(s.state.View()), func(node *leatv1.Node) bool { return node.GetFolderId() == self.GetFolderId() }) {
		return nil, wire.Invalid.Errorf("the metadata in %s does not count node %d among the controllers, as it has been removed "+
			"or has not caught up since it joined: recover from another controller", dir, self.GetId())
	}
	return s, policy.Recover(s.state)
}

func (s *Salvage) storeConfig(dir, clusterID string) store.Config {
	return store.Config{NodeID: s.self.GetId(), FolderID: s.self.GetFolderId(), ClusterID: clusterID, Dir: dir, Logger: slog.New(slog.DiscardHandler)}
}

// Nodes returns the nodes that the metadata knows of.
func (s *Salvage) Nodes() []*leatv1.Node { return policy.Nodes(s.state.View()) }

// Topics returns the topics that the metadata knows of.
func (s *Salvage) Topics() []*leatv1.Topic { return policy.Topics(s.state.View()) }

// GiveUp does for a node what `leat node replace` would.
func (s *Salvage) GiveUp(id int32) error {
	for {
		txn := s.state.View().Begin()
		done, err := policy.ReplaceNode(txn, &leatv1.ReplaceNodeRequest{NodeId: id})
		if err == nil {
			err = s.state.Commit(txn)
		}
		if done || err != nil {
			return err
		}
	}
}

// Write makes an empty folder that of a cluster's sole controller.
func (s *Salvage) Write(dir, clusterID string) error {
	return store.Refound(s.storeConfig(dir, clusterID), s.state.View())
}

func (p peer) ReportLogs(ctx context.Context, req *leatv1.ReportLogsRequest) (*leatv1.ReportLogsResponse, error) {
	if err := auth.Authorize(ctx, auth.Peer, ""); err != nil {
		return nil, err
	}
	resp := new(leatv1.ReportLogsResponse)
	for done := false; !done; {
		var rest, unused []*leatv1.HeldLog
		err := p.store.Update(ctx, func(txn *store.Txn) (err error) {
			rest, unused, done, err = policy.ReportLogs(txn, req)
			return err
		})
		if err != nil {
			return nil, err
		}
		req.Logs, resp.Unused = rest, append(resp.Unused, unused...)
	}
	return resp, nil
}
