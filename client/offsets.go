package client

import (
	"cmp"
	"context"
	"errors"

	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

// offsets asks the leaders about each of the partitions, and also for the first
// record at or after unixMilli if that is set. An answer may hold an error that
// concerns its partition alone.
func (c *Client) offsets(ctx context.Context, l layout, partitions []int, unixMilli *int64) map[int]*leatv1.PartitionOffsets {
	answers := make(map[int]*leatv1.PartitionOffsets, len(partitions))
	byLeader := map[string][]int32{}
	for _, partition := range partitions {
		if address, err := l.leader(partition); err == nil {
			byLeader[address] = append(byLeader[address], int32(partition))
		} else {
			answers[partition] = &leatv1.PartitionOffsets{Error: wire.ToProto(err)}
		}
	}
	for address, led := range byLeader {
		found, err := c.listOffsets(ctx, address, &leatv1.ListOffsetsRequest{Route: l.route(), Partitions: led, UnixMs: unixMilli})
		for i, partition := range led {
			if err == nil {
				answers[int(partition)] = found[i]
			} else {
				answers[int(partition)] = &leatv1.PartitionOffsets{Error: wire.ToProto(err)}
			}
		}
	}
	return answers
}

func (c *Client) listOffsets(ctx context.Context, address string, request *leatv1.ListOffsetsRequest) ([]*leatv1.PartitionOffsets, error) {
	conn, err := c.conn(address)
	if err != nil {
		return nil, err
	}
	response, err := leatv1.NewDataClient(conn).ListOffsets(ctx, request)
	if err == nil && len(response.GetPartitions()) != len(request.GetPartitions()) {
		return nil, errors.New("a node answered for the wrong number of partitions")
	}
	return response.GetPartitions(), wire.FromStatus(ctx, err)
}

// allOffsets is offsets, retried until no partition has an error.
func (c *Client) allOffsets(ctx context.Context, l layout, partitions []int, unixMilli *int64) (answers map[int]*leatv1.PartitionOffsets, err error) {
	err = c.retry(ctx, func(ctx context.Context) error {
		if answers != nil {
			fresh, err := c.refresh(ctx, l)
			if err != nil {
				return err
			}
			l = fresh
		}
		answers = c.offsets(ctx, l, partitions, unixMilli)
		for _, partition := range partitions {
			if err := wire.FromProto(answers[partition].GetError()); err != nil {
				return cmp.Or(context.Cause(ctx), err)
			}
		}
		return nil
	})
	return answers, err
}
