package client

import (
	"context"
	"errors"
	"slices"

	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

// resume fits a stored position to the present chain.
func (c *Consumer) resume(name string, stored *leatv1.StoredPosition) (*leatv1.Position, error) {
	p := stored.GetPosition()
	if p.GetChainDigest() == c.digest {
		return p, nil
	}
	if p.ReplayFrom != nil || slices.ContainsFunc(p.GetAccumulators(), func(total []byte) bool { return len(total) > 0 }) {
		return nil, wire.Invalid.Errorf("consumer %q holds an aggregate's total from another chain in partition %d; "+
			"give the same smartmodules and parameters as before, or reset the consumer to drop the total", name, stored.GetPartition())
	}
	first := c.firstPosition(nextOffset(stored, c.offsets[int(stored.GetPartition())].GetStart()))
	first.LeaderEpoch, first.Horizon = p.LeaderEpoch, p.Horizon
	return first, nil
}

// nextOffset is where a stored position reads next, in a partition that begins at oldest.
func nextOffset(stored *leatv1.StoredPosition, oldest int64) int64 {
	if stored.GetOldest() {
		return oldest
	}
	return stored.GetPosition().GetOffset()
}

// describe returns the stored positions of some partitions.
func (m *member) describe(ctx context.Context, partitions []int) (map[int]*leatv1.StoredPosition, error) {
	return m.client.storedPositions(ctx, m.ref, partitions)
}

func (c *Client) storedPositions(ctx context.Context, ref *leatv1.ConsumerRef, partitions []int) (map[int]*leatv1.StoredPosition, error) {
	stored := map[int]*leatv1.StoredPosition{}
	for left := recast[int32](partitions); len(left) > 0; {
		response, err := query(ctx, c, leatv1.AdminClient.DescribePositions, &leatv1.DescribePositionsRequest{Consumer: ref, Partitions: left})
		if err != nil {
			return nil, err
		}
		for _, position := range response.GetPositions() {
			if len(left) > 0 && position.GetPartition() == left[0] && position.GetPosition() != nil {
				stored[int(left[0])], left = position, left[1:]
			} else {
				return nil, errWrongPositions
			}
		}
		if len(response.GetPositions()) == 0 {
			return nil, errWrongPositions
		}
	}
	return stored, nil
}

var errWrongPositions = errors.New("a node did not answer with the positions that it was asked for")
