package sc_test

import (
	"context"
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
