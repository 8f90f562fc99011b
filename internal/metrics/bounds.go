package metrics

import (
	"context"
	"maps"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"

	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/sc/policy"
)

const (
	// askTime bounds one round of questions to the leaders.
	askTime = 3 * time.Second
	// topicsAtOnce is how many questions a node is asked at a time.
	topicsAtOnce = 8
	// keepTime is how long an answer stands in for a leader that gives no more.
	keepTime = 5 * time.Minute
)

// bounds are where the partitions that have consumers begin and end. Only their
// leaders know, and only the controllers know the consumers.
type bounds struct {
	sampler
	dial func(address string) (*grpc.ClientConn, error)

	mu    sync.Mutex
	known map[partitionID]extent
}

type partitionID struct {
	topic uint64
	index int32
}

type extent struct {
	start, end int64
	heard      time.Time
}

// learn asks the leaders, and returns the latest that each has said.
func (b *bounds) learn(census policy.Census) map[partitionID]extent {
	if len(census.Consumers) > 0 {
		b.refresh(func(ctx context.Context) { b.askAll(ctx, census) })
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	maps.DeleteFunc(b.known, func(_ partitionID, e extent) bool { return time.Since(e.heard) > keepTime })
	return maps.Clone(b.known)
}

func (b *bounds) askAll(ctx context.Context, census policy.Census) {
	ctx, cancel := context.WithTimeout(ctx, askTime)
	defer cancel()
	byLeader := questions(census)
	var asking sync.WaitGroup
	for _, node := range census.Nodes {
		if led := byLeader[node.GetId()]; led != nil {
			asking.Go(func() { b.ask(ctx, node.GetAddress(), led) })
		}
	}
	asking.Wait()
}

// questions returns the partitions of the topics that have consumers, by leader and topic.
func questions(census policy.Census) map[int32]map[uint64][]int32 {
	consumed := map[uint64]bool{}
	for _, consumer := range census.Consumers {
		consumed[consumer.GetConsumer().GetTopicId()] = true
	}
	byLeader := map[int32]map[uint64][]int32{}
	for _, topic := range census.Topics {
		if !consumed[topic.GetId()] {
			continue
		}
		for _, p := range topic.Partitions {
			if byLeader[p.GetLeader()] == nil {
				byLeader[p.GetLeader()] = map[uint64][]int32{}
			}
			led := byLeader[p.GetLeader()]
			led[topic.GetId()] = append(led[topic.GetId()], p.GetIndex())
		}
	}
	return byLeader
}

// ask reports no errors, since other metrics show a node or partition that is down.
func (b *bounds) ask(ctx context.Context, address string, led map[uint64][]int32) {
	conn, err := b.dial(address)
	if err != nil {
		return
	}
	defer conn.Close()
	var asking errgroup.Group
	asking.SetLimit(topicsAtOnce)
	for topic, partitions := range led {
		asking.Go(func() error {
			request := &leatv1.ListOffsetsRequest{Route: &leatv1.Route{TopicId: topic}, Partitions: partitions}
			response, err := leatv1.NewDataClient(conn).ListOffsets(ctx, request)
			b.note(request, response)
			return err
		})
	}
	_ = asking.Wait()
}

func (b *bounds) note(request *leatv1.ListOffsetsRequest, response *leatv1.ListOffsetsResponse) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.known == nil {
		b.known = map[partitionID]extent{}
	}
	for i, offsets := range response.GetPartitions() {
		if i < len(request.GetPartitions()) && offsets.GetError() == nil {
			id := partitionID{request.GetRoute().GetTopicId(), request.GetPartitions()[i]}
			b.known[id] = extent{offsets.GetStart(), offsets.GetEnd(), time.Now()}
		}
	}
}
