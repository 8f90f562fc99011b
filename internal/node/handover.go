package node

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

const (
	// leaderTime is how long a stop waits for a leader, as one may be handing over too.
	leaderTime  = 300 * time.Millisecond
	leaveTime   = 1500 * time.Millisecond
	resignTime  = 500 * time.Millisecond
	releaseTime = 3 * time.Second
)

// handOver spares the others the wait to find this node gone. Each step is bounded,
// and safe to leave undone.
func (n *Node) handOver() {
	switch {
	case errors.As(n.Err(), new(*laterEra)):
		return // the nodes that are left of its era are stopping too
	case n.Err() != nil:
		n.awaitRelease()
	case n.hasCompany(func(*leatv1.NodeStatus) bool { return true }):
		if err := n.leave(); err != nil {
			n.cfg.Logger.Info("stopping without handing over partitions", "error", err)
		}
	}
	if n.controller != nil && n.hasCompany(func(other *leatv1.NodeStatus) bool { return other.GetOnline() && other.GetVoter() }) {
		ctx, cancel := context.WithTimeout(n.running, resignTime)
		defer cancel()
		if err := n.controller.HandOver(ctx); err != nil {
			n.cfg.Logger.Info("stopping without handing over the lead of the controllers", "error", err)
		}
	}
}

func (n *Node) hasCompany(suits func(*leatv1.NodeStatus) bool) bool {
	return slices.ContainsFunc(n.link.Survey().Latest.GetNodes(), func(other *leatv1.NodeStatus) bool {
		return other.GetNode().GetId() != n.ID() && suits(other)
	})
}

// leave returns once the SPU knows that it leads nothing, and tells its clients so.
func (n *Node) leave() error {
	ctx, cancel := context.WithTimeout(n.running, leaveTime)
	defer cancel()
	req := &leatv1.LeaveRequest{NodeId: n.ID(), Incarnation: n.registered.GetNode().GetIncarnation()}
	for backoff := (wire.Backoff{}); ; {
		leader, err := n.link.Leader(ctx, leaderTime)
		if err != nil {
			return err
		}
		left, err := leatv1.NewPeerClient(leader).Leave(ctx, req)
		if err == nil && n.unit != nil {
			return n.unit.AwaitRevision(ctx, left.GetRevision())
		}
		if err = wire.FromStatus(ctx, err); !wire.Passing(err) || !backoff.Wait(ctx) {
			return err
		}
	}
}

// awaitRelease stays until raft has let a removed controller go, which may take its vote.
func (n *Node) awaitRelease() {
	ctx, cancel := context.WithTimeout(n.running, releaseTime)
	defer cancel()
	for n.controller != nil && ctx.Err() == nil {
		survey := n.link.Survey()
		if survey.Leader != nil && !slices.Contains(survey.Leader.GetControllers(), n.addr) {
			return
		}
		select {
		case <-survey.Changed:
		case <-ctx.Done():
		}
	}
}
