package client

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"google.golang.org/grpc"

	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

// offsets asks the leaders, all at once, about each of the partitions, and also
// for the first record at or after unixMilli if that is set. An answer may hold an
// error that concerns its partition alone.
func (c *Client) offsets(ctx context.Context, patience time.Duration, l layout, partitions []int, unixMilli *int64) map[int]*leatv1.PartitionOffsets {
	answers := make(map[int]*leatv1.PartitionOffsets, len(partitions))
	byLeader := map[string][]int32{}
	for _, partition := range partitions {
		if address, err := l.leader(partition); err == nil {
			byLeader[address] = append(byLeader[address], int32(partition))
		} else {
			answers[partition] = &leatv1.PartitionOffsets{Error: wire.ToProto(err)}
		}
	}
	var asking sync.WaitGroup
	var mu sync.Mutex
	for address, led := range byLeader {
		asking.Go(func() {
			found, err := c.listOffsets(ctx, address, patience, &leatv1.ListOffsetsRequest{Route: l.route(), Partitions: led, UnixMs: unixMilli, TaskGeneration: c.task.generation})
			if err != nil {
				found = slices.Repeat([]*leatv1.PartitionOffsets{{Error: wire.ToProto(err)}}, len(led))
			}
			mu.Lock()
			defer mu.Unlock()
			for i, partition := range led {
				answers[int(partition)] = found[i]
			}
		})
	}
	asking.Wait()
	return answers
}

func (c *Client) listOffsets(ctx context.Context, address string, patience time.Duration, request *leatv1.ListOffsetsRequest) (found []*leatv1.PartitionOffsets, err error) {
	// A leader that is alive can still be waiting for followers that are not.
	ctx, cancel := withPatience(ctx, address, 3*patience)
	defer cancel()
	err = c.attempt(ctx, address, patience, func(ctx context.Context, conn *grpc.ClientConn) error {
		response, err := leatv1.NewDataClient(conn).ListOffsets(ctx, request)
		found = response.GetPartitions()
		return err
	})
	switch {
	case isSilence(err):
		return nil, wire.Unavailable.Errorf("the leader at %s does not answer", address)
	case wire.Passing(err):
		return nil, wire.Unavailable.Errorf("the leader at %s gave no offsets: %v", address, err)
	case err == nil && len(found) != len(request.GetPartitions()):
		return nil, errors.New("a node answered for the wrong number of partitions")
	}
	return found, err
}

// allOffsets is offsets, retried until no partition has an error. It also returns
// the latest layout that it saw.
func (c *Client) allOffsets(ctx context.Context, l layout, partitions []int, unixMilli *int64) (map[int]*leatv1.PartitionOffsets, layout, error) {
	answers := make(map[int]*leatv1.PartitionOffsets, len(partitions))
	missing, first := partitions, true
	err := c.retry(ctx, func(ctx context.Context, patience time.Duration) error {
		if !first {
			fresh, err := c.refresh(ctx, patience, l)
			if err != nil {
				return err
			}
			l = fresh
		}
		found := c.offsets(ctx, patience, l, missing, unixMilli)
		var failed []int
		var trouble error
		for _, partition := range missing {
			if err := wire.FromProto(found[partition].GetError()); err == nil {
				answers[partition] = found[partition]
			} else if failed = append(failed, partition); trouble == nil || !wire.Passing(err) {
				trouble = err
			}
		}
		missing, first = failed, false
		if trouble != nil && ctx.Err() != nil {
			return context.Cause(ctx)
		}
		return trouble
	})
	return answers, l, err
}
