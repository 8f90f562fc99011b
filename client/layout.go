package client

import (
	"context"
	"maps"
	"slices"
	"time"

	"google.golang.org/grpc"

	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

// A layout is where a topic's partitions were at one moment.
type layout struct {
	*leatv1.DescribeTopicResponse
}

func (c *Client) layout(ctx context.Context, topic string) (l layout, err error) {
	err = c.retry(ctx, func(ctx context.Context, patience time.Duration) (err error) {
		l, err = c.layoutOnce(ctx, patience, topic)
		return err
	})
	return l, err
}

func (c *Client) layoutOnce(ctx context.Context, patience time.Duration, topic string) (layout, error) {
	var response *leatv1.DescribeTopicResponse
	address, err := c.attemptAny(ctx, patience, func(ctx context.Context, conn *grpc.ClientConn) (err error) {
		response, err = leatv1.NewAdminClient(conn).DescribeTopic(ctx, &leatv1.DescribeTopicRequest{Name: topic})
		return err
	})
	if err != nil {
		return layout{}, err
	}
	return c.adopt(response, address), nil
}

// refresh returns the present layout of the same topic.
func (c *Client) refresh(ctx context.Context, patience time.Duration, old layout) (layout, error) {
	l, err := c.layoutOnce(ctx, patience, old.GetTopic().GetName())
	if err != nil {
		return layout{}, err
	}
	return l, l.checkSameTopic(old)
}

// retryAtLeaders is retry with a fresh layout for each attempt but the first. It returns
// the latest.
func (c *Client) retryAtLeaders(ctx context.Context, l layout, attempt func(context.Context, time.Duration, layout) error) (layout, error) {
	first := true
	err := c.retry(ctx, func(ctx context.Context, patience time.Duration) error {
		if !first {
			fresh, err := c.refresh(ctx, patience, l)
			if err != nil {
				return err
			}
			l = fresh
		}
		first = false
		err := attempt(ctx, patience, l)
		if err != nil && ctx.Err() != nil {
			return context.Cause(ctx)
		}
		return err
	})
	return l, err
}

// awaitLayout polls one node for a layout newer than old, which it returns if none comes.
func (c *Client) awaitLayout(ctx context.Context, address string, old layout) (layout, error) {
	conn, err := c.conn(address)
	if err != nil {
		return old, err
	}
	ctx, cancel := withPatience(ctx, address, pollWait+firstPatience/2)
	defer cancel()
	request := &leatv1.DescribeTopicRequest{Name: old.GetTopic().GetName(), AfterRevision: old.GetRevision()}
	response, err := leatv1.NewAdminClient(conn).DescribeTopic(ctx, request)
	if err != nil || response.GetRevision() <= old.GetRevision() || response.GetUnchanged() {
		return old, fromCall(ctx, err)
	}
	if err := (layout{response}).checkSameTopic(old); err != nil {
		return old, err
	}
	return c.adopt(response, address), nil
}

// adopt makes a layout of what the node at address said, and notes the cluster's nodes.
func (c *Client) adopt(response *leatv1.DescribeTopicResponse, address string) layout {
	addresses := response.GetAddresses()
	c.nodes.learn(address, response.GetRevision(), slices.Collect(maps.Values(addresses)))
	if len(addresses) == 1 { // a lone node keeps the address that worked
		for id := range addresses {
			addresses[id] = address
		}
	}
	return layout{response}
}

// checkSameTopic refuses a namesake.
func (l layout) checkSameTopic(old layout) error {
	if l.GetTopic().GetId() != old.GetTopic().GetId() {
		return wire.TopicNotFound.Errorf("topic %q has been deleted", old.GetTopic().GetName())
	}
	return nil
}

func (l layout) route() *leatv1.Route {
	return &leatv1.Route{TopicId: l.GetTopic().GetId(), Revision: l.GetRevision()}
}

// A lead is one node's spell as a partition's leader. With no leader it has no address.
type lead struct {
	address string
	epoch   int32
}

func (l layout) lead(partition int) lead {
	p := l.GetPartitions()[partition]
	return lead{l.GetAddresses()[p.GetLeader()], p.GetLeaderEpoch()}
}

// leader returns the address of a partition's leader.
func (l layout) leader(partition int) (string, error) {
	address := l.lead(partition).address
	if address == "" {
		return "", wire.Unavailable.Errorf("partition %d of topic %q has no leader", partition, l.GetTopic().GetName())
	}
	return address, nil
}

func (l layout) allPartitions() []int {
	all := make([]int, len(l.GetPartitions()))
	for i := range all {
		all[i] = i
	}
	return all
}

func (l layout) checkPartition(partition int) error {
	if count := len(l.GetPartitions()); partition < 0 || partition >= count {
		return wire.Invalid.Errorf("topic %q has no partition %d: its partitions are 0 to %d", l.GetTopic().GetName(), partition, count-1)
	}
	return nil
}
