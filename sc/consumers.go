package sc

import (
	"context"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/leatstream/leat/internal/auth"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/sc/policy"
	"github.com/leatstream/leat/sc/store"
)

func authorizeReading(ctx context.Context, topic string) error {
	// The name is checked first because a denial quotes it whole.
	if err := policy.CheckTopicName(topic); err != nil {
		return err
	}
	return auth.Authorize(ctx, auth.Read, topic)
}

// coordinatorFor returns the coordinator to a caller that may read a consumer's topic.
func (c *Controller) coordinatorFor(ctx context.Context, ref *leatv1.ConsumerRef) (*coordinator, error) {
	if err := authorizeReading(ctx, ref.GetTopic()); err != nil {
		return nil, err
	}
	sp, err := c.leading()
	if err != nil {
		return nil, err
	}
	return sp.coordinator, nil
}

func (a admin) JoinConsumer(ctx context.Context, req *leatv1.JoinConsumerRequest) (*leatv1.JoinConsumerResponse, error) {
	co, err := a.coordinatorFor(ctx, req.GetConsumer())
	if err != nil {
		return nil, err
	}
	join := func(l *policy.Ledger) error { return l.Join(req) }
	if err := co.submit(ctx, &entry{decide: join, bytes: proto.Size(req), urgent: true}); err != nil {
		return nil, err
	}
	share, err := co.heartbeat(ctx, req.GetConsumer(), req.GetMemberId(), 0)
	return &leatv1.JoinConsumerResponse{Share: share}, err
}

func (a admin) Heartbeat(ctx context.Context, req *leatv1.HeartbeatRequest) (*leatv1.HeartbeatResponse, error) {
	co, err := a.coordinatorFor(ctx, req.GetConsumer())
	if err != nil {
		return nil, err
	}
	share, err := co.heartbeat(ctx, req.GetConsumer(), req.GetMemberId(), req.GetGeneration())
	return &leatv1.HeartbeatResponse{Share: share}, err
}

func (a admin) CommitPositions(ctx context.Context, req *leatv1.CommitPositionsRequest) (*leatv1.CommitPositionsResponse, error) {
	co, err := a.coordinatorFor(ctx, req.GetConsumer())
	if err != nil {
		return nil, err
	}
	resp := new(leatv1.CommitPositionsResponse)
	commit := func(l *policy.Ledger) (err error) {
		resp.Lost, err = l.Commit(req)
		return err
	}
	releases := slices.ContainsFunc(req.GetCommits(), (*leatv1.PositionCommit).GetRelease)
	if err := co.submit(ctx, &entry{decide: commit, bytes: proto.Size(req), urgent: releases}); err != nil {
		return nil, err
	}
	return resp, nil
}

func (a admin) LeaveConsumer(ctx context.Context, req *leatv1.LeaveConsumerRequest) (*leatv1.LeaveConsumerResponse, error) {
	co, err := a.coordinatorFor(ctx, req.GetConsumer())
	if err != nil {
		return nil, err
	}
	leave := func(l *policy.Ledger) error { return l.Leave(req.GetConsumer(), req.GetMemberId()) }
	return new(leatv1.LeaveConsumerResponse), co.submit(ctx, &entry{decide: leave, urgent: true})
}

func (a admin) DescribePositions(ctx context.Context, req *leatv1.DescribePositionsRequest) (*leatv1.DescribePositionsResponse, error) {
	if err := authorizeReading(ctx, req.GetConsumer().GetTopic()); err != nil {
		return nil, err
	}
	view, err := a.store.Read(ctx)
	if err != nil {
		return nil, err
	}
	positions, err := policy.Positions(view, req)
	return &leatv1.DescribePositionsResponse{Positions: positions}, err
}

func (a admin) ListConsumers(ctx context.Context, req *leatv1.ListConsumersRequest) (*leatv1.ListConsumersResponse, error) {
	if req.GetTopic() != "" {
		if err := authorizeReading(ctx, req.GetTopic()); err != nil {
			return nil, err
		}
	}
	view, err := a.read(ctx, auth.Inspect)
	if err != nil {
		return nil, err
	}
	return policy.Consumers(view, req, func(topic string) bool { return auth.Authorize(ctx, auth.Read, topic) == nil })
}

func (a admin) ResetConsumer(ctx context.Context, req *leatv1.ResetConsumerRequest) (*leatv1.ResetConsumerResponse, error) {
	if err := authorizeReading(ctx, req.GetConsumer().GetTopic()); err != nil {
		return nil, err
	}
	reset := func(txn *store.Txn) error { return policy.ResetConsumer(txn, req, time.Now().UnixMilli()) }
	return new(leatv1.ResetConsumerResponse), a.store.Update(ctx, reset)
}

func (a admin) DeleteConsumer(ctx context.Context, req *leatv1.DeleteConsumerRequest) (*leatv1.DeleteConsumerResponse, error) {
	if err := authorizeReading(ctx, req.GetConsumer().GetTopic()); err != nil {
		return nil, err
	}
	return new(leatv1.DeleteConsumerResponse), a.store.Update(ctx, func(txn *store.Txn) error { return policy.DeleteConsumer(txn, req) })
}

// keepSweeping deletes the consumers of deleted topics and tasks.
func (c *Controller) keepSweeping(spell context.Context) {
	for change := range c.store.Watch(spell) {
		for _, orphan := range policy.Orphans(change) {
			c.persist(spell, "delete the consumers of a deleted topic or task", func() error { return c.sweepConsumers(spell, orphan) })
		}
	}
}

func (c *Controller) sweepConsumers(ctx context.Context, orphan string) error {
	for {
		done, err := update(ctx, c, func(txn *store.Txn) (bool, error) { return policy.SweepConsumers(txn, orphan), nil })
		if done || err != nil {
			return err
		}
	}
}
