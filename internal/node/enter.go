package node

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/sc/link"
)

const (
	// surveyTime is how long a start waits for peers that neither answer nor refuse.
	surveyTime = time.Second
	// recheckInterval is for what a start waits for that the link does not hear.
	recheckInterval = 20 * time.Millisecond
	firstReport     = 2 * time.Second
	reportInterval  = 10 * time.Second
)

// enterCluster founds, joins or returns to the node's cluster.
func (n *Node) enterCluster(ctx context.Context, remembered []string) (err error) {
	f := n.folder
	if err := n.survey(ctx); err != nil {
		return err
	}
	var cofounders []*leatv1.Node
	if f.ClusterID == "" {
		if cofounders, err = n.discover(ctx); err != nil {
			return err
		}
	}
	if f.NodeID != 0 { // the quorum may need its vote
		if err := n.openController(ctx); err != nil {
			return err
		}
	}
	if err := n.register(ctx); err != nil {
		return err
	}
	if err := n.openController(ctx); err != nil {
		return err
	}
	if f.Rejoining {
		if err := n.reportLogs(ctx); err != nil {
			return err
		}
	}
	if f.isNewcomer() {
		if err := n.awaitVotes(ctx, append(cofounders, n.registered.GetNode())); err != nil {
			return err
		}
	}
	if remembered, err = n.remember(n.link.Survey(), remembered); err != nil {
		return err
	}
	if err := f.finishStart(n.registered.GetNode().GetIncarnation()); err != nil {
		return err
	}
	n.watchers.Go(func() { n.followCluster(remembered) })
	return nil
}

// await returns once check finds nothing to wait for, and now and then logs what it does.
func (n *Node) await(ctx context.Context, check func(link.Survey) (waitingFor string, err error)) error {
	for report := time.Now().Add(firstReport); ; {
		survey := n.link.Survey()
		if err := cmp.Or(n.checkVersions(survey), checkEra(survey), n.checkRivals(survey), n.checkPeers(survey)); err != nil {
			return err
		}
		waitingFor, err := check(survey)
		if waitingFor == "" || err != nil {
			return err
		}
		if n.controller != nil && n.controller.Err() != nil {
			return n.controller.Err()
		}
		if time.Now().After(report) {
			n.cfg.Logger.Info("the start is waiting for " + waitingFor)
			report = time.Now().Add(reportInterval)
		}
		select {
		case <-survey.Changed:
		case <-time.After(recheckInterval):
		case <-ctx.Done():
			return fmt.Errorf("the start gave up waiting for %s: %w", waitingFor, context.Cause(ctx))
		}
	}
}

// survey gives the peers a chance to show up the data folder, before its raft can vote.
func (n *Node) survey(ctx context.Context) error {
	deadline := time.Now().Add(surveyTime)
	return n.await(ctx, func(survey link.Survey) (string, error) {
		_, hearsItself := survey.Heard[n.addr]
		if survey.Complete || hearsItself && len(survey.Heard) == 1 || time.Now().After(deadline) {
			return "", nil
		}
		return "its peers to answer", nil
	})
}

func (n *Node) register(ctx context.Context) error {
	f, controller := n.folder, leatv1.NewPeerClient(n.link)
	var backoff wire.Backoff
	err := n.await(ctx, func(survey link.Survey) (string, error) {
		if survey.Leader == nil {
			return "a quorum of the controllers" + silentOnes(survey, survey.Controllers), nil
		}
		req := &leatv1.RegisterRequest{Node: proto.CloneOf(n.beacon.Introduction().GetNode())}
		if f.hasServed() {
			req.ClusterId = f.ClusterID
		}
		if f.NodeID == 0 {
			req.Node.Id = n.wantedID(survey)
		}
		registered, err := controller.Register(ctx, req)
		if err = wire.FromStatus(ctx, err); wire.Passing(err) {
			backoff.Wait(ctx)
			return "the controller to accept it: " + err.Error(), nil
		}
		n.registered = registered
		return "", err
	})
	if err != nil {
		return err
	}
	n.beacon.Update(func(own *leatv1.Introduction) {
		own.Node.Id, own.Node.Incarnation = n.ID(), n.registered.GetNode().GetIncarnation()
	})
	if f.NodeID != 0 {
		return nil
	}
	f.NodeID = n.ID()
	return f.save()
}

// awaitVotes returns once some nodes are registered, and both the leader and this node
// know that the controllers among them vote. Then any one node may fail.
func (n *Node) awaitVotes(ctx context.Context, nodes []*leatv1.Node) error {
	return n.await(ctx, func(survey link.Survey) (string, error) {
		for _, node := range nodes {
			known := find(survey.Leader, func(known *leatv1.Node) bool { return known.GetAddress() == node.GetAddress() })
			switch folderID := known.GetNode().GetFolderId(); {
			case !known.GetOnline():
				return "the node at " + node.GetAddress() + " to register", nil
			case !slices.Contains(known.GetNode().GetRoles(), roleSC):
			case !known.GetVoter() || n.controller != nil && !n.controller.Votes(folderID):
				return "the controller at " + node.GetAddress() + " to get its vote", nil
			}
		}
		return "", nil
	})
}

// find returns the node that matches among those that another knows, or nil. One that
// is online comes first.
func find(intro *leatv1.Introduction, matches func(*leatv1.Node) bool) (found *leatv1.NodeStatus) {
	for _, status := range intro.GetNodes() {
		if matches(status.GetNode()) && !found.GetOnline() {
			found = status
		}
	}
	return found
}
