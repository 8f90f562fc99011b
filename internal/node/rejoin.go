package node

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/sc/link"
	"github.com/leatstream/leat/storage"
)

const (
	// logsAtOnce are opened in parallel, which shares their syncs.
	logsAtOnce = 16
	// logsPerReport keeps a report well within the size of a request.
	logsPerReport = 4096
)

// A laterEra is the news that the node's cluster has been recovered without it.
type laterEra struct {
	clusterID, heardFrom string
	controllers          []string
}

func (l *laterEra) Error() string {
	return fmt.Sprintf("the node at %s says that the cluster has been recovered: start this node again, and it rejoins", l.heardFrom)
}

// checkEra returns a *laterEra if any node that is heard is of one.
func checkEra(survey link.Survey) (news error) {
	latest := survey.ClusterID
	for address, heard := range survey.Heard {
		if wire.IsLaterEra(heard.GetClusterId(), latest) {
			latest = heard.GetClusterId()
			news = eraOf(heard, address)
		}
	}
	return news
}

func eraOf(heard *leatv1.Introduction, address string) *laterEra {
	return &laterEra{heard.GetClusterId(), address, append(slices.Clone(heard.GetControllers()), address)}
}

// checkRivals has a node whose own recovery has served nobody give way to another that is
// running. Once its controller is open the other may be giving way to it, so it only stops.
func (n *Node) checkRivals(survey link.Survey) error {
	f := n.folder
	if !f.Rejoining {
		return nil
	}
	var rival *laterEra
	for address, heard := range survey.Heard {
		if heard.GetClusterId() == f.ClusterID && heard.GetNode().GetFolderId() != f.FolderID {
			return nil
		}
		if heard.GetLeads() && wire.IsRivalEra(heard.GetClusterId(), f.ClusterID) {
			rival = eraOf(heard, address)
		}
	}
	switch {
	case rival == nil:
		return nil
	case n.controller != nil:
		return wire.WrongIdentity.Errorf("the cluster has also been recovered from the node at %s: once that is running, start this node again, and it rejoins", rival.heardFrom)
	}
	return rival
}

// enter turns a stopped node's folder into one that rejoins.
func (l *laterEra) enter(cfg Config) error {
	f, err := lockFolder(cfg)
	if err != nil {
		return err
	}
	cfg.Logger.Warn("the cluster has been recovered, and this node rejoins it", "heard_from", l.heardFrom)
	if wire.IsRivalEra(l.clusterID, f.ClusterID) { // the files from before both recoveries are set aside already
		err = os.RemoveAll(f.path(controllerDir))
	}
	if err == nil {
		err = f.enterEra(l.clusterID, l.controllers)
	}
	return errors.Join(err, f.unlock())
}

// inventory says where each log ends. It has the store to itself, as a log can be opened only once.
func (n *Node) inventory(options storage.Options) (logs []*leatv1.HeldLog, err error) {
	store, err := storage.Open(n.folder.path(logsDir), options)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, store.Close()) }()
	ids := store.Logs()
	logs = make([]*leatv1.HeldLog, len(ids))
	var opening errgroup.Group
	opening.SetLimit(logsAtOnce)
	for i, id := range ids {
		opening.Go(func() error {
			held := &leatv1.HeldLog{TopicId: id.Topic, Partition: id.Partition}
			logs[i] = held
			log, err := store.OpenLog(id, storage.LogConfig{})
			if held.Damaged = errors.Is(err, storage.ErrCorrupt); held.Damaged {
				n.cfg.Logger.Error("a log is too damaged to count in the recovery", "error", err)
				return nil
			}
			if err == nil {
				held.End = log.Offsets().Appended
				held.LastEpoch = log.EpochBefore(held.End)
			}
			return err
		})
	}
	return logs, opening.Wait()
}

// reportLogs tells a recovered cluster what the node holds, since its metadata may not know.
func (n *Node) reportLogs(ctx context.Context) error {
	for page := range slices.Chunk(n.held, logsPerReport) {
		if err := n.report(ctx, &leatv1.ReportLogsRequest{Logs: page}); err != nil {
			return err
		}
	}
	n.held = nil
	return n.report(ctx, &leatv1.ReportLogsRequest{Last: true})
}

func (n *Node) report(ctx context.Context, req *leatv1.ReportLogsRequest) error {
	req.NodeId, req.Incarnation = n.ID(), n.registered.GetNode().GetIncarnation()
	return n.await(ctx, func(link.Survey) (string, error) {
		resp, err := leatv1.NewPeerClient(n.link).ReportLogs(ctx, req)
		if err = wire.FromStatus(ctx, err); wire.Passing(err) {
			return "the controller to hear of its logs: " + err.Error(), nil
		}
		for _, log := range resp.GetUnused() {
			id := storage.LogID{Topic: log.GetTopicId(), Partition: log.GetPartition()}
			n.cfg.Logger.Warn("a partition has gone on without this node's log, which is kept but not used", "folder", n.folder.path(logsDir, id.String()))
		}
		return "", err
	})
}
