package client

import (
	"context"
	"errors"
	"maps"
	"math"
	"slices"
	"sync"
	"time"

	"google.golang.org/grpc"

	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

// EndOffset has Truncate remove every record that a partition has now.
const EndOffset = math.MaxInt64

// Truncate removes the records below an offset, from the partitions given or else
// from all. The others keep their offsets. An offset that is past the end of every
// one of the partitions is taken for a mistake, and is an ErrOffsetOutOfRange.
func (a *Admin) Truncate(ctx context.Context, topic string, before int64, partitions ...int) error {
	if before < 0 {
		return wire.Invalid.Errorf("there is no offset %d", before)
	}
	found, l, err := a.client.survey(ctx, topic, partitions, nil)
	if err != nil {
		return err
	}
	starts, furthest := map[int32]int64{}, int64(0)
	for partition, offsets := range found {
		starts[int32(partition)], furthest = min(before, offsets.GetEnd()), max(furthest, offsets.GetEnd())
	}
	if before > furthest && before != EndOffset {
		return wire.OffsetOutOfRange.Errorf("topic %q cannot be truncated before offset %d, which is past its end: use %d at most", topic, before, furthest)
	}
	return a.client.truncate(ctx, l, starts)
}

// TruncateBefore is Truncate up to each partition's first record of that time or later.
func (a *Admin) TruncateBefore(ctx context.Context, topic string, t time.Time, partitions ...int) error {
	found, l, err := a.client.survey(ctx, topic, partitions, new(t.UnixMilli()))
	if err != nil {
		return err
	}
	starts := map[int32]int64{}
	for partition, offsets := range found {
		starts[int32(partition)] = offsets.GetAtTime()
	}
	return a.client.truncate(ctx, l, starts)
}

// truncate gives partitions new starts, retrying those that may not have them.
func (c *Client) truncate(ctx context.Context, l layout, starts map[int32]int64) error {
	_, err := c.retryAtLeaders(ctx, l, func(ctx context.Context, patience time.Duration, l layout) (trouble error) {
		failures := c.truncateOnce(ctx, patience, l, starts)
		maps.DeleteFunc(starts, func(partition int32, _ int64) bool { return failures[partition] == nil })
		for _, partition := range slices.Sorted(maps.Keys(starts)) {
			if trouble == nil || wire.Passing(trouble) && !wire.Passing(failures[partition]) {
				trouble = failures[partition]
			}
		}
		return trouble
	})
	if _, answered := errors.AsType[*wire.Error](err); err != nil && (!answered || wire.Passing(err)) {
		return unknown(err)
	}
	return err
}

// truncateOnce asks the leaders, all at once, and returns each partition's error.
func (c *Client) truncateOnce(ctx context.Context, patience time.Duration, l layout, starts map[int32]int64) map[int32]error {
	failures, startsAt := map[int32]error{}, map[string]map[int32]int64{}
	for partition, start := range starts {
		address, err := l.leader(int(partition))
		if failures[partition] = err; err != nil {
			continue
		}
		if startsAt[address] == nil {
			startsAt[address] = map[int32]int64{}
		}
		startsAt[address][partition] = start
	}
	var asking sync.WaitGroup
	var mu sync.Mutex
	for address, led := range startsAt {
		asking.Go(func() {
			var response *leatv1.TruncateResponse
			err := c.attempt(ctx, address, patience, func(ctx context.Context, conn *grpc.ClientConn) (err error) {
				response, err = leatv1.NewDataClient(conn).Truncate(ctx, &leatv1.TruncateRequest{Route: l.route(), Starts: led})
				return err
			})
			mu.Lock()
			defer mu.Unlock()
			for partition := range led {
				if failures[partition] = err; err == nil {
					failures[partition] = wire.FromProto(response.GetErrors()[partition])
				}
			}
		})
	}
	asking.Wait()
	return failures
}
