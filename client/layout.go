package client

import (
	"context"

	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

// A layout is where a topic's partitions were at one moment.
type layout struct {
	*leatv1.DescribeTopicResponse
}

func (c *Client) layout(ctx context.Context, topic string) (l layout, err error) {
	err = c.retry(ctx, func(ctx context.Context) (err error) {
		l, err = c.layoutOnce(ctx, topic)
		return err
	})
	return l, err
}

func (c *Client) layoutOnce(ctx context.Context, topic string) (l layout, err error) {
	err = c.callSeed(ctx, func(ctx context.Context, to target) (err error) {
		l.DescribeTopicResponse, err = to.admin.DescribeTopic(ctx, &leatv1.DescribeTopicRequest{Name: topic})
		// A lone node may be behind a mapped port, unaware of the address that works.
		if addresses := l.GetAddresses(); len(addresses) == 1 {
			for id := range addresses {
				addresses[id] = to.address
			}
		}
		return err
	})
	return l, err
}

// refresh returns a newer layout of the same topic, and never of a namesake.
func (c *Client) refresh(ctx context.Context, old layout) (layout, error) {
	name := old.GetTopic().GetName()
	l, err := c.layoutOnce(ctx, name)
	if err == nil && l.GetTopic().GetId() != old.GetTopic().GetId() {
		err = wire.TopicNotFound.Errorf("topic %q has been deleted", name)
	}
	return l, err
}

func (l layout) route() *leatv1.Route {
	return &leatv1.Route{TopicId: l.GetTopic().GetId(), Revision: l.GetRevision()}
}

// leader returns the address of a partition's leader.
func (l layout) leader(partition int) (string, error) {
	address, ok := l.GetAddresses()[l.GetPartitions()[partition].GetLeader()]
	if !ok {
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
