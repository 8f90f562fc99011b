package client

import (
	"context"
	"crypto/rand"

	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

// A Partition is the present state of one of a topic's logs.
type Partition struct {
	Topic     string
	Partition int
	// Leader is a node's ID, or zero if there is none.
	Leader   int
	Replicas []int
	InSync   []int
	// Target is the replicas that a move will end with, and empty when there is no move.
	Target []int
	// StartOffset is that of the oldest record, and EndOffset that of the next.
	StartOffset, EndOffset int64
	Bytes                  int64
	// Err, if set, is why the offsets and size are not known.
	Err error
}

func (p Partition) lagAt(next int64) int64 { return max(p.EndOffset-max(next, p.StartOffset), 0) }

// Partitions lists a topic's partitions in order. One whose leader is missing or
// does not answer has an Err, and holds up the list for a few seconds at most.
func (a *Admin) Partitions(ctx context.Context, topic string) ([]Partition, error) {
	l, err := a.client.layout(ctx, topic)
	if err != nil {
		return nil, err
	}
	return a.states(ctx, l)[0].Partitions, context.Cause(ctx)
}

// A TopicState is a topic with the present state of its partitions.
type TopicState struct {
	Topic      Topic
	Partitions []Partition
}

// TopicStates is Topics and Partitions for all topics, in a few calls however many there are.
func (a *Admin) TopicStates(ctx context.Context) ([]TopicState, error) {
	return a.statesOf(ctx, func(string) bool { return true })
}

func (a *Admin) statesOf(ctx context.Context, wanted func(topic string) bool) (states []TopicState, err error) {
	for request := new(leatv1.ListPartitionsRequest); ; {
		page, address, err := queryAny(ctx, a.client, leatv1.AdminClient.ListPartitions, request)
		if err != nil {
			return nil, err
		}
		shared := a.client.adopt(&leatv1.DescribeTopicResponse{Addresses: page.GetAddresses(), Revision: page.GetRevision()}, address)
		var layouts []layout
		for _, topic := range page.GetTopics() {
			if wanted(topic.GetTopic().GetName()) {
				topic.Addresses, topic.Revision = shared.GetAddresses(), shared.GetRevision()
				layouts = append(layouts, layout{topic})
			}
		}
		states = append(states, a.states(ctx, layouts...)...)
		if request.Page = page.GetNextPage(); request.GetPage() == "" {
			return states, context.Cause(ctx)
		}
	}
}

func (a *Admin) states(ctx context.Context, layouts ...layout) []TopicState {
	ctx, cancel := withLimit(ctx, a.client.timeout, silencef("it did not answer for %s", a.client.timeout))
	defer cancel()
	inquiries := convert(layouts, func(l layout) inquiry { return inquiryAbout(l, l.allPartitions()) })
	a.client.inquire(ctx, firstPatience, nil, inquiries...)
	return convert(inquiries, stateOf)
}

func stateOf(q inquiry) TopicState {
	return TopicState{topicOf(q.GetTopic()), convert(q.GetPartitions(), func(p *leatv1.Partition) Partition {
		offsets := q.answers[int(p.GetIndex())]
		return Partition{
			Topic:       q.GetTopic().GetName(),
			Partition:   int(p.GetIndex()),
			Leader:      int(p.GetLeader()),
			Replicas:    recast[int](p.GetReplicas()),
			InSync:      recast[int](p.GetInSync()),
			Target:      recast[int](p.GetTarget()),
			StartOffset: offsets.GetStart(),
			EndOffset:   offsets.GetEnd(),
			Bytes:       offsets.GetSizeBytes(),
			Err:         wire.FromProto(offsets.GetError()),
		}
	})}
}

// EndOffsets returns the offset of each partition's next record. It covers all that was
// acknowledged or read anywhere before the call, and waits for partitions to have leaders.
func (a *Admin) EndOffsets(ctx context.Context, topic string) ([]int64, error) {
	found, _, err := a.client.survey(ctx, topic, nil, nil)
	if err != nil {
		return nil, err
	}
	ends := make([]int64, len(found))
	for partition, offsets := range found {
		ends[partition] = offsets.GetEnd()
	}
	return ends, nil
}

// MovePartition begins to move a partition to these nodes, of which the first is
// its preferred leader. The move is over when the partition has no Target.
func (a *Admin) MovePartition(ctx context.Context, topic string, partition int, to ...int) error {
	index, err := narrow("partition", partition)
	if err != nil {
		return err
	}
	target, err := narrowAll("node", to)
	if err != nil {
		return err
	}
	request := &leatv1.MovePartitionRequest{RequestId: rand.Text(), Topic: topic, Partition: index, To: target}
	_, err = command(ctx, a.client, leatv1.AdminClient.MovePartition, request)
	return err
}

// RebalancePartitions begins the moves that even out replicas and leaders, and
// returns how many partitions it changed.
func (a *Admin) RebalancePartitions(ctx context.Context) (changed int, err error) {
	response, err := command(ctx, a.client, leatv1.AdminClient.RebalancePartitions, &leatv1.RebalancePartitionsRequest{})
	return int(response.GetChanged()), err
}

// ElectLeader has a partition's first in-sync replica that is online lead it.
// With force, if too few of those are online it goes on with the replicas that
// are, and loses the records that only the others hold.
func (a *Admin) ElectLeader(ctx context.Context, topic string, partition int, force bool) (leader int, err error) {
	index, err := narrow("partition", partition)
	if err != nil {
		return 0, err
	}
	request := &leatv1.ElectLeaderRequest{RequestId: rand.Text(), Topic: topic, Partition: index, Force: force}
	response, err := command(ctx, a.client, leatv1.AdminClient.ElectLeader, request)
	return int(response.GetPartition().GetLeader()), err
}
