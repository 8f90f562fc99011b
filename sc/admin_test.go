package sc_test

import (
	"context"
	"errors"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/leatstream/leat/internal/auth"
	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/sc"
)

func (c *cluster) topicNames(ctx context.Context) (names []string) {
	c.t.Helper()
	resp, err := c.Admin().ListTopics(ctx, &leatv1.ListTopicsRequest{})
	must(c.t, err)
	for _, topic := range resp.GetTopics() {
		names = append(names, topic.GetName())
	}
	return names
}

func TestTopicsOutliveARestart(t *testing.T) {
	c := start(t, config(t), 1)
	topic := c.createTopic("b", 2)
	c.createTopic("a", 1)
	c.createTopic("gone", 1)
	c.deleteTopic("gone")
	revision := c.describe("b").GetRevision()
	c.restart()

	equal(t, c.topicNames(c.ctx), []string{"a", "b"})
	partition := func(index int32) *leatv1.Partition {
		return &leatv1.Partition{TopicId: topic.GetId(), Index: index, Replicas: []int32{1}, InSync: []int32{1}, Leader: 1, LeaderEpoch: 1, Version: 1}
	}
	equal(t, c.describe("b"), &leatv1.DescribeTopicResponse{
		Topic:      topic,
		Partitions: []*leatv1.Partition{partition(0), partition(1)},
		Addresses:  map[int32]string{1: "node1"},
		Revision:   revision,
	})
	_, err := c.Admin().DescribeTopic(c.ctx, &leatv1.DescribeTopicRequest{Name: "gone"})
	wantReason(t, err, wire.TopicNotFound)
	equal(t, err.Error(), `topic "gone" does not exist`)
}

func TestLostMetadataIsNotFoundedAgain(t *testing.T) { // S7, C5
	cfg := config(t)
	cfg.Found = false
	_, err := sc.Open(t.Context(), cfg)
	wantReason(t, err, wire.Corrupt)
}

func TestRetriesAtOnceAndAfterARestartCreateOneTopic(t *testing.T) { // C2
	c := start(t, config(t), 1)
	ids := make([]uint64, 9)
	create := func(i int) error {
		resp, err := c.Admin().CreateTopic(c.ctx, &leatv1.CreateTopicRequest{RequestId: "r", Name: "t"})
		ids[i] = resp.GetTopic().GetId()
		return err
	}
	var callers errgroup.Group
	for i := range len(ids) - 1 {
		callers.Go(func() error { return create(i) })
	}
	must(t, callers.Wait())
	c.restart()
	must(t, create(len(ids)-1))
	for _, id := range ids {
		equal(t, id, c.describe("t").GetTopic().GetId())
	}
}

func TestListingShowsWhatTheCallerMayDescribe(t *testing.T) {
	c := start(t, config(t), 1)
	for _, name := range []string{"in-1", "out", "secret"} {
		c.createTopic(name, 1)
	}
	user := auth.WithPrincipal(t.Context(), auth.Principal{Name: "u", Read: []string{"in-*"}, Write: []string{"out"}})
	equal(t, c.topicNames(user), []string{"in-1", "out"})
}

// denied reports whether a call with a request is refused for want of a right.
func denied[Request, Response any](call func(context.Context, Request) (Response, error), req Request) func(context.Context) bool {
	return func(ctx context.Context) bool {
		_, err := call(ctx, req)
		return errors.Is(err, wire.Denied)
	}
}

func TestEveryCallIsAuthorized(t *testing.T) {
	c := start(t, config(t), 1)
	admin, peer := c.Admin(), c.Peer()
	watchAssignments := func(ctx context.Context, req *leatv1.WatchAssignmentsRequest) (any, error) {
		ctx, cancel := context.WithCancel(ctx)
		cancel()
		return nil, peer.WatchAssignments(req, &watch{ctx: ctx})
	}
	callers := []context.Context{ // each has the rights of those before it
		t.Context(),
		auth.WithPrincipal(t.Context(), auth.Principal{Name: "user"}),
		auth.WithPrincipal(t.Context(), auth.Principal{Name: "reader", Read: []string{"t"}}),
		auth.WithPrincipal(t.Context(), auth.Principal{Name: "admin", Admin: true}),
		auth.WithPrincipal(t.Context(), auth.Principal{Name: "node", Node: true}),
	}
	const user, reader, administrator, node = 1, 2, 3, 4
	consumer := &leatv1.ConsumerRef{Name: "c", Topic: "t"}
	calls := map[string]struct {
		least  int
		denied func(context.Context) bool
	}{
		"ListNodes":           {user, denied(admin.ListNodes, nil)},
		"ListTopics":          {user, denied(admin.ListTopics, nil)},
		"ListModules":         {user, denied(admin.ListModules, nil)},
		"DescribeModule":      {user, denied(admin.DescribeModule, nil)},
		"DescribeTopic":       {reader, denied(admin.DescribeTopic, &leatv1.DescribeTopicRequest{Name: "t"})},
		"JoinConsumer":        {reader, denied(admin.JoinConsumer, &leatv1.JoinConsumerRequest{Consumer: consumer})},
		"Heartbeat":           {reader, denied(admin.Heartbeat, &leatv1.HeartbeatRequest{Consumer: consumer})},
		"DescribePositions":   {reader, denied(admin.DescribePositions, &leatv1.DescribePositionsRequest{Consumer: consumer})},
		"CommitPositions":     {reader, denied(admin.CommitPositions, &leatv1.CommitPositionsRequest{Consumer: consumer})},
		"LeaveConsumer":       {reader, denied(admin.LeaveConsumer, &leatv1.LeaveConsumerRequest{Consumer: consumer})},
		"ResetConsumer":       {reader, denied(admin.ResetConsumer, &leatv1.ResetConsumerRequest{Consumer: consumer})},
		"DeleteConsumer":      {reader, denied(admin.DeleteConsumer, &leatv1.DeleteConsumerRequest{Consumer: consumer})},
		"ListConsumers":       {reader, denied(admin.ListConsumers, &leatv1.ListConsumersRequest{Topic: "t"})},
		"CreateTopic":         {administrator, denied(admin.CreateTopic, nil)},
		"DeleteTopic":         {administrator, denied(admin.DeleteTopic, nil)},
		"AlterTopic":          {administrator, denied(admin.AlterTopic, nil)},
		"AddPartitions":       {administrator, denied(admin.AddPartitions, nil)},
		"CreateModule":        {administrator, denied(admin.CreateModule, nil)},
		"DeleteModule":        {administrator, denied(admin.DeleteModule, nil)},
		"CheckHealth":         {user, denied(admin.CheckHealth, nil)},
		"DrainNode":           {administrator, denied(admin.DrainNode, nil)},
		"RemoveNode":          {administrator, denied(admin.RemoveNode, nil)},
		"ReplaceNode":         {administrator, denied(admin.ReplaceNode, nil)},
		"MovePartition":       {administrator, denied(admin.MovePartition, nil)},
		"RebalancePartitions": {administrator, denied(admin.RebalancePartitions, nil)},
		"ElectLeader":         {administrator, denied(admin.ElectLeader, nil)},
		"ChangePartitions":    {node, denied(peer.ChangePartitions, nil)},
		"Leave":               {node, denied(peer.Leave, nil)},
		"Register":            {node, denied(peer.Register, nil)},
		"WatchAssignments":    {node, denied(watchAssignments, nil)},
		"ConfirmDeletion":     {node, denied(peer.ConfirmDeletion, nil)},
		"GetModule":           {node, denied(peer.GetModule, nil)},
	}
	equal(t, len(calls), len(leatv1.Admin_ServiceDesc.Methods)+len(leatv1.Peer_ServiceDesc.Methods)+len(leatv1.Peer_ServiceDesc.Streams))
	for name, call := range calls {
		for rank, caller := range callers {
			if got := call.denied(caller); got != (rank < call.least) {
				t.Errorf("%s by caller %d: denied is %t", name, rank, got)
			}
		}
	}
}
