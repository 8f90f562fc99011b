package client_test

import (
	"context"
	"time"

	"github.com/leatstream/leat/internal/batch"
	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

var errNoQuorum = wire.Unavailable.Errorf("the controllers have no quorum")

func (a *actor) view() (layout *leatv1.DescribeTopicResponse, cutOff bool, changed <-chan struct{}) {
	a.stage.mu.Lock()
	defer a.stage.mu.Unlock()
	if a.stale != nil {
		return a.stale, true, nil
	}
	return a.stage.layout, false, a.stage.changed
}

func (a *actor) ListNodes(context.Context, *leatv1.ListNodesRequest) (*leatv1.ListNodesResponse, error) {
	layout, cutOff, _ := a.view()
	response := &leatv1.ListNodesResponse{NoQuorum: cutOff}
	for id, address := range layout.GetAddresses() {
		response.Nodes = append(response.Nodes, &leatv1.NodeStatus{Node: &leatv1.Node{Id: id, Address: address}})
	}
	return response, nil
}

func (a *actor) CheckHealth(context.Context, *leatv1.CheckHealthRequest) (*leatv1.CheckHealthResponse, error) {
	if _, cutOff, _ := a.view(); cutOff {
		return &leatv1.CheckHealthResponse{Problems: []string{errNoQuorum.Error()}}, nil
	}
	return &leatv1.CheckHealthResponse{}, nil
}

func (a *actor) DescribeTopic(ctx context.Context, request *leatv1.DescribeTopicRequest) (*leatv1.DescribeTopicResponse, error) {
	layout, cutOff, changed := a.view()
	if request.GetAfterRevision() == 0 {
		if cutOff {
			return nil, errNoQuorum
		}
		return layout, nil
	}
	a.stage.mu.Lock()
	a.polls++
	a.stage.mu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	for ; layout.GetRevision() <= request.GetAfterRevision(); layout, _, changed = a.view() {
		select {
		case <-changed:
		case <-ctx.Done():
			return &leatv1.DescribeTopicResponse{Unchanged: true}, nil
		}
	}
	return layout, nil
}

// onCommand says what the node does with CreateTopic.
func (a *actor) onCommand(command func(context.Context) error) {
	a.stage.mu.Lock()
	defer a.stage.mu.Unlock()
	a.command = command
}

func (a *actor) CreateTopic(ctx context.Context, _ *leatv1.CreateTopicRequest) (*leatv1.CreateTopicResponse, error) {
	a.stage.mu.Lock()
	command, cutOff := a.command, a.stale != nil
	a.stage.mu.Unlock()
	switch {
	case command != nil:
		return &leatv1.CreateTopicResponse{}, command(ctx)
	case cutOff:
		return nil, errNoQuorum
	}
	return &leatv1.CreateTopicResponse{}, nil
}

func (a *actor) ListOffsets(_ context.Context, request *leatv1.ListOffsetsRequest) (*leatv1.ListOffsetsResponse, error) {
	response := &leatv1.ListOffsetsResponse{}
	for range request.GetPartitions() {
		response.Partitions = append(response.Partitions, &leatv1.PartitionOffsets{End: 2})
	}
	return response, nil
}

// appended is a batch that has reached an actor, for the test to answer.
type appended struct {
	*leatv1.Append
	batch  batch.Batch
	stream leatv1.Data_ProduceServer
}

func (a *actor) Produce(stream leatv1.Data_ProduceServer) error {
	for {
		request, err := stream.Recv()
		if err != nil {
			return err
		}
		rest := request.GetBatches()
		for _, entry := range request.GetAppends() {
			a.appends <- appended{entry, rest[:entry.GetSizeBytes()], stream}
			rest = rest[entry.GetSizeBytes():]
		}
	}
}

func (a appended) answer(result *leatv1.AppendResult) {
	result.Id = a.GetId()
	_ = a.stream.Send(&leatv1.ProduceResponse{Results: []*leatv1.AppendResult{result}}) // the client may have left
}

func (a appended) store(offset int64) {
	a.answer(&leatv1.AppendResult{Outcome: &leatv1.AppendResult_BaseOffset{BaseOffset: offset}})
}

// subscribed is a subscription that has reached an actor, for the test to feed.
type subscribed struct {
	*leatv1.Subscription
	stream leatv1.Data_ConsumeServer
}

func (a *actor) Consume(stream leatv1.Data_ConsumeServer) error {
	for {
		request, err := stream.Recv()
		if err != nil {
			return err
		}
		for _, subscription := range request.GetSubscribe() {
			a.subscriptions <- subscribed{subscription, stream}
		}
		for _, id := range request.GetUnsubscribe() {
			a.unsubscribed <- id
		}
	}
}

func (s subscribed) send(response *leatv1.ConsumeResponse) {
	response.Subscription = s.GetId()
	_ = s.stream.Send(response) // the client may have left
}

func (s subscribed) deliver(offset int64, value string) {
	var builder batch.Builder
	builder.Reset(nil)
	builder.Add(&batch.Record{Value: []byte(value)})
	b := builder.Finish()
	b.Seal(batch.Anonymous())
	b.Stamp(offset, 1)
	s.send(&leatv1.ConsumeResponse{Batches: b, Next: &leatv1.Position{Offset: offset + 1, LeaderEpoch: new(int32(1))}})
}
