package testcluster

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"google.golang.org/grpc"

	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

// askAgainAfter moves on from nodes that all accept a call and say nothing.
const askAgainAfter = 2 * time.Second

// An Observer waits for states of a cluster. It asks every node and takes the
// first answer that will do, so no stopped or isolated one holds it up.
type Observer struct{ conns []*grpc.ClientConn }

// NewObserver returns an observer of the nodes at these addresses.
func NewObserver(addresses []string, dial wire.Dialer, options ...grpc.DialOption) (*Observer, error) {
	o := new(Observer)
	for _, address := range addresses {
		conn, err := wire.Dial(address, dial, new(wire.Pool), options...)
		if err != nil {
			return nil, errors.Join(err, o.Close())
		}
		o.conns = append(o.conns, conn)
	}
	return o, nil
}

// Close closes the observer's connections.
func (o *Observer) Close() (err error) {
	for _, conn := range o.conns {
		err = errors.Join(err, conn.Close())
	}
	o.conns = nil
	return err
}

// AwaitTopic returns a topic's description once accept, which may be called
// concurrently, has no objection to it.
func (o *Observer) AwaitTopic(ctx context.Context, topic string, accept func(*leatv1.DescribeTopicResponse) error) (*leatv1.DescribeTopicResponse, error) {
	return await(ctx, o, leatv1.AdminClient.DescribeTopic, &leatv1.DescribeTopicRequest{Name: topic}, accept)
}

// AwaitController returns the ID of the node that leads the controllers, once there
// is one that accept agrees to.
func (o *Observer) AwaitController(ctx context.Context, accept func(id int) bool) (int, error) {
	controller := func(response *leatv1.ListNodesResponse) int {
		for _, status := range response.GetNodes() {
			if status.GetController() && !response.GetNoQuorum() {
				return int(status.GetNode().GetId())
			}
		}
		return 0
	}
	response, err := await(ctx, o, leatv1.AdminClient.ListNodes, &leatv1.ListNodesRequest{}, func(response *leatv1.ListNodesResponse) error {
		if id := controller(response); id == 0 || !accept(id) {
			return errors.New("no node within reach leads the controllers")
		}
		return nil
	})
	return controller(response), err
}

// AwaitHealthy returns once the cluster reports no problem and no move under way.
func (o *Observer) AwaitHealthy(ctx context.Context) error {
	_, err := await(ctx, o, leatv1.AdminClient.CheckHealth, &leatv1.CheckHealthRequest{}, func(health *leatv1.CheckHealthResponse) error {
		switch {
		case len(health.GetProblems()) > 0:
			return errors.New(strings.Join(health.GetProblems(), "; "))
		case health.GetMoving() > 0:
			return fmt.Errorf("%d partitions are being moved", health.GetMoving())
		}
		return nil
	})
	return err
}

// await repeats a call on every node until one gives an answer that is accepted,
// or says that there is no such topic.
func await[Request, Response any](
	ctx context.Context, o *Observer,
	call func(leatv1.AdminClient, context.Context, Request, ...grpc.CallOption) (Response, error), request Request,
	accept func(Response) error,
) (Response, error) {
	asking, stop := context.WithCancel(ctx)
	defer stop()
	var (
		mu       sync.Mutex
		accepted Response
		outcome  = errors.New("no node has answered")
		settled  bool
		nodes    sync.WaitGroup
	)
	note := func(response Response, err error, final bool) {
		mu.Lock()
		defer mu.Unlock()
		if !settled {
			accepted, outcome, settled = response, err, final
		}
		if final {
			stop()
		}
	}
	for _, conn := range o.conns {
		nodes.Go(func() {
			for backoff, again := (wire.Backoff{}), true; again; again = backoff.Wait(asking) {
				attempt, cancel := context.WithTimeout(asking, askAgainAfter)
				response, err := call(leatv1.NewAdminClient(conn), attempt, request, grpc.WaitForReady(true))
				if err == nil {
					err = accept(response)
					note(response, err, err == nil)
				} else if err = wire.FromStatus(attempt, err); errors.Is(err, wire.TopicNotFound) {
					note(response, err, true)
				}
				cancel()
			}
		})
	}
	nodes.Wait()
	if !settled {
		outcome = fmt.Errorf("%w: %v", context.Cause(ctx), outcome)
	}
	return accepted, outcome
}
