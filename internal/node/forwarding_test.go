package node_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/metadata"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

func (s *site) awaitProblem(through int, phrase string) {
	s.t.Helper()
	admin := s.admin(through)
	s.Until("a problem is "+phrase, func() bool {
		health, _ := admin.CheckHealth(s.Ctx, &leatv1.CheckHealthRequest{})
		return slices.ContainsFunc(health.GetProblems(), func(problem string) bool { return strings.Contains(problem, phrase) })
	})
}

func TestAWriteThroughOneNodeIsReadThroughAnyOther(t *testing.T) { // C1
	s := newSite(t, onlySC, onlySC, both, onlySPU)
	s.start(1, 2, 3, 4)
	for writer := 1; writer <= 4; writer++ {
		name, reader := fmt.Sprint("t", writer), writer%4+1
		topic := s.createTopic(writer, name, 1)
		described := s.topic(reader, name)
		equal(t, described.GetTopic(), topic)

		admin := s.admin(writer)
		_, err := answer(s, func() (any, error) {
			return admin.DeleteTopic(s.Ctx, &leatv1.DeleteTopicRequest{RequestId: "r", Name: name})
		})
		s.Must(err)
		_, err = s.describe(reader, &leatv1.DescribeTopicRequest{Name: name})
		equal(t, errors.Is(err, wire.TopicNotFound), true)
		s.Until("a poll finds the topic gone", func() bool {
			_, err = s.describe(reader, &leatv1.DescribeTopicRequest{Name: name, AfterRevision: described.GetRevision()})
			return errors.Is(err, wire.TopicNotFound)
		})
	}
}

func TestACallIsNotForwardedTwice(t *testing.T) {
	s := newSite(t, both, onlySPU)
	s.start(1, 2)
	forwarded := metadata.AppendToOutgoingContext(s.Ctx, "leat-caller-bin", `{"Admin": true}`)
	_, err := s.admin(2).ListTopics(forwarded, &leatv1.ListTopicsRequest{})
	equal(t, errors.Is(wire.FromStatus(s.Ctx, err), wire.NotLeader), true)
}

func TestWithNoQuorumANodeSaysWhatItLastKnew(t *testing.T) {
	s := newSite(t, both, onlySC, onlySPU)
	s.start(1, 2, 3)
	s.createTopic(1, "t", 1)
	revision := s.topic(1, "t").GetRevision()
	s.Until("node 1 has the topic", func() bool {
		resp, _ := s.describe(1, &leatv1.DescribeTopicRequest{Name: "t", AfterRevision: 1})
		return resp.GetRevision() >= revision
	})
	s.Must(s.at(2).Kill())
	for _, through := range []int{1, 3} {
		s.awaitProblem(through, "no quorum")
		admin := s.admin(through)
		nodes, err := admin.ListNodes(s.Ctx, &leatv1.ListNodesRequest{})
		s.Must(err)
		equal(t, nodes.GetNoQuorum(), true)
		equal(t, len(nodes.GetNodes()), 3)
		_, err = admin.CreateTopic(s.Ctx, &leatv1.CreateTopicRequest{Name: "u"})
		equal(t, errors.Is(wire.FromStatus(s.Ctx, err), wire.Unavailable), true)
		wantRefusal(t, err, "no quorum")
	}
	admin := s.admin(1)
	stale, err := admin.DescribeTopic(s.Ctx, &leatv1.DescribeTopicRequest{Name: "t", AfterRevision: 1})
	s.Must(err)
	equal(t, stale.GetTopic().GetName(), "t")
	for _, after := range []uint64{0, 1} { // C1
		_, err = admin.DescribeTopic(s.Ctx, &leatv1.DescribeTopicRequest{Name: "unheard-of", AfterRevision: after})
		wantRefusal(t, err, "no quorum")
	}
	s.stop(1, 3)
}

func TestAnSPULeavesAControllerThatHasFallenSilent(t *testing.T) {
	s := newSite(t, onlySC, onlySC, onlySC, onlySPU)
	s.start(1, 2, 3)
	s.start(4)
	s.Network.Isolate(s.at(s.controller()).Host)
	s.createTopic(4, "t", 1)
	s.Must(s.send(s.producer("t")))
}

func (s *site) producer(topic string) *client.Producer {
	s.t.Helper()
	c, err := s.Connect(s.Ctx)
	s.Must(err)
	s.t.Cleanup(func() { s.Must(c.Close()) })
	producer, err := c.Producer(s.Ctx, topic)
	s.Must(err)
	return producer
}

func (s *site) send(producer *client.Producer) error {
	receipt, err := producer.Submit(s.Ctx, client.Record{Value: []byte("v")})
	if err == nil {
		_, err = receipt.Wait(s.Ctx)
	}
	return err
}

func TestPartitionsServeThroughAnOutageOfAllControllers(t *testing.T) { // C4
	const outage = 9 * time.Second // more than two leases
	s := newSite(t, onlySC, onlySC, onlySC, onlySPU, onlySPU, onlySPU)
	s.start(1, 2, 3, 4, 5, 6)
	s.createTopic(4, "t", 3)
	before, producer := s.topic(4, "t").GetPartitions(), s.producer("t")
	s.Must(s.send(producer))

	s.Must(errors.Join(s.at(1).Kill(), s.at(2).Kill(), s.at(3).Kill()))
	for end := time.Now().Add(outage); time.Now().Before(end) && wire.Pause(s.Ctx, 500*time.Millisecond); {
		s.Must(s.send(producer))
	}
	s.start(1, 2, 3)
	s.Must(s.AwaitHealthy(s.Ctx))
	s.Must(s.send(producer))
	equal(t, s.topic(4, "t").GetPartitions(), before)
}
