package sc

import (
	"context"
	"iter"
	"slices"
	"time"

	"github.com/leatstream/leat/internal/auth"
	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/sc/policy"
	"github.com/leatstream/leat/sc/store"
)

const (
	// pollTime is how long DescribeTopic waits for a change.
	pollTime = time.Second
	// A page ends with the topic that brings it to so many partitions.
	partitionsPerPage = 4096
)

func (a admin) CreateTopic(ctx context.Context, req *leatv1.CreateTopicRequest) (*leatv1.CreateTopicResponse, error) {
	id, _ := drawIdentity()
	topic, err := a.writeTopic(ctx, req.GetDryRun(), func(txn *store.Txn) (*leatv1.Topic, error) { return policy.CreateTopic(txn, req, id) })
	if err == nil && !req.GetDryRun() {
		a.outwaitNamesake(ctx, topic.GetName())
		err = a.awaitLeaders(ctx, topic, 0)
	}
	return &leatv1.CreateTopicResponse{Topic: topic}, err
}

func (a admin) AlterTopic(ctx context.Context, req *leatv1.AlterTopicRequest) (*leatv1.AlterTopicResponse, error) {
	topic, err := a.writeTopic(ctx, req.GetDryRun(), func(txn *store.Txn) (*leatv1.Topic, error) { return policy.AlterTopic(txn, req) })
	return &leatv1.AlterTopicResponse{Topic: topic}, err
}

func (a admin) AddPartitions(ctx context.Context, req *leatv1.AddPartitionsRequest) (*leatv1.AddPartitionsResponse, error) {
	topic, err := a.writeTopic(ctx, false, func(txn *store.Txn) (*leatv1.Topic, error) { return policy.AddPartitions(txn, req) })
	if err == nil {
		err = a.awaitLeaders(ctx, topic, topic.GetConfig().GetPartitions()-req.GetCount())
	}
	return &leatv1.AddPartitionsResponse{Topic: topic}, err
}

// writeTopic commits a decision on a topic, or in a dry run only makes it.
func (c *Controller) writeTopic(ctx context.Context, dryRun bool, decide func(*store.Txn) (*leatv1.Topic, error)) (*leatv1.Topic, error) {
	if err := auth.Authorize(ctx, auth.Manage, ""); err != nil {
		return nil, err
	}
	if !dryRun {
		return update(ctx, c, decide)
	}
	view, err := c.store.Read(ctx)
	if err != nil {
		return nil, err
	}
	return decide(view.Begin())
}

// outwaitNamesake returns once a write to this name cannot end up in a deleted topic:
// no node still has one, or every wire.NameLease on it has run out.
func (c *Controller) outwaitNamesake(ctx context.Context, name string) {
	ctx, cancel := context.WithTimeout(ctx, wire.NameLease)
	defer cancel()
	for change := range c.store.Watch(ctx) {
		if !policy.HasTombstone(change.View, name) {
			return
		}
	}
}

// awaitLeaders waits for a leader of each of a topic's partitions from an index on.
func (c *Controller) awaitLeaders(ctx context.Context, created *leatv1.Topic, first int32) error {
	lacksLeader := func(p *leatv1.Partition) bool { return p.GetIndex() >= first && p.GetLeader() == 0 }
	ctx, cancel := context.WithTimeout(ctx, leaseTime)
	defer cancel()
	for change := range c.store.Watch(ctx) {
		topic, partitions, _ := policy.Topic(change.View, created.GetName())
		deleted := topic.GetId() != created.GetId()
		if deleted || !slices.ContainsFunc(partitions, lacksLeader) {
			return nil
		}
	}
	return wire.OutcomeUnknown.Errorf("topic %q exists, but not all its partitions have a leader yet", created.GetName())
}

func (a admin) DescribeTopic(ctx context.Context, req *leatv1.DescribeTopicRequest) (*leatv1.DescribeTopicResponse, error) {
	if err := authorizeDescription(ctx, req); err != nil {
		return nil, err
	}
	// Every client polls, so any controller that is in touch with a leader answers.
	if _, known, _ := a.store.Leader(); known && req.GetAfterRevision() > 0 {
		if resp := a.poll(ctx, req); resp != nil {
			return resp, nil
		}
	}
	view, err := a.store.Read(ctx)
	if err != nil {
		return nil, err
	}
	return describe(view, req.GetName())
}

func authorizeDescription(ctx context.Context, req *leatv1.DescribeTopicRequest) error {
	// The name is checked first because a denial quotes it whole.
	if err := policy.CheckTopicName(req.GetName()); err != nil {
		return err
	}
	return auth.Authorize(ctx, auth.Describe, req.GetName())
}

// poll waits for a topic's routes to change in this controller's own copy. It returns
// nil if the topic is missing there, which only the leader can vouch for.
func (c *Controller) poll(ctx context.Context, req *leatv1.DescribeTopicRequest) *leatv1.DescribeTopicResponse {
	ctx, cancel := context.WithTimeout(ctx, pollTime)
	defer cancel()
	for change := range c.store.Watch(ctx) {
		if change.View.Revision() <= req.GetAfterRevision() {
			continue
		}
		topic, ok := policy.FindTopic(change.View, req.GetName())
		if !ok || policy.RoutesChanged(change.View, topic, req.GetAfterRevision()) {
			resp, _ := describe(change.View, req.GetName())
			return resp
		}
	}
	return &leatv1.DescribeTopicResponse{Unchanged: true}
}

func describe(view store.View, name string) (*leatv1.DescribeTopicResponse, error) {
	topic, partitions, err := policy.Topic(view, name)
	if err != nil {
		return nil, err
	}
	return &leatv1.DescribeTopicResponse{Topic: topic, Partitions: partitions, Addresses: addressesIn(view), Revision: view.Revision()}, nil
}

func addressesIn(view store.View) map[int32]string {
	addresses := map[int32]string{}
	for _, node := range policy.Nodes(view) {
		addresses[node.GetId()] = node.GetAddress()
	}
	return addresses
}

func (a admin) ListTopics(ctx context.Context, _ *leatv1.ListTopicsRequest) (*leatv1.ListTopicsResponse, error) {
	view, err := a.read(ctx, auth.Inspect)
	if err != nil {
		return nil, err
	}
	return &leatv1.ListTopicsResponse{Topics: slices.Collect(visibleTopics(ctx, view, ""))}, nil
}

func visibleTopics(ctx context.Context, view store.View, from string) iter.Seq[*leatv1.Topic] {
	return func(yield func(*leatv1.Topic) bool) {
		for topic := range policy.TopicsFrom(view, from) {
			if auth.Authorize(ctx, auth.Describe, topic.GetName()) == nil && !yield(topic) {
				return
			}
		}
	}
}

func (a admin) ListPartitions(ctx context.Context, req *leatv1.ListPartitionsRequest) (*leatv1.ListPartitionsResponse, error) {
	view, err := a.read(ctx, auth.Inspect)
	if err != nil {
		return nil, err
	}
	resp, listed := &leatv1.ListPartitionsResponse{Addresses: addressesIn(view), Revision: view.Revision()}, 0
	for topic := range visibleTopics(ctx, view, req.GetPage()) {
		if listed >= partitionsPerPage {
			resp.NextPage = topic.GetName()
			break
		}
		partitions := policy.PartitionsOf(view, topic)
		resp.Topics = append(resp.Topics, &leatv1.DescribeTopicResponse{Topic: topic, Partitions: partitions})
		listed += len(partitions)
	}
	return resp, nil
}

func (a admin) DeleteTopic(ctx context.Context, req *leatv1.DeleteTopicRequest) (*leatv1.DeleteTopicResponse, error) {
	return new(leatv1.DeleteTopicResponse), manage(ctx, a.Controller, policy.DeleteTopic, req)
}
