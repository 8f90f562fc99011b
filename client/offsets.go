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

// An inquiry is about some of a topic's partitions. An answer may hold an error that
// concerns its partition alone.
type inquiry struct {
	layout
	partitions []int
	answers    map[int]*leatv1.PartitionOffsets
}

func inquiryAbout(l layout, partitions []int) inquiry {
	return inquiry{l, partitions, make(map[int]*leatv1.PartitionOffsets, len(partitions))}
}

// A question is the part of an inquiry that is for one leader.
type question struct {
	inquiry
	led []int32
}

// inquire asks the leaders, all at once, about topics whose layouts are of one revision.
// If unixMilli is set, it also asks for the first record at or after that.
func (c *Client) inquire(ctx context.Context, patience time.Duration, unixMilli *int64, inquiries ...inquiry) {
	var asking sync.WaitGroup
	var mu sync.Mutex
	for address, questions := range byLeader(inquiries) {
		request := &leatv1.ListOffsetsRequest{Route: questions[0].route(), Partitions: questions[0].led, UnixMs: unixMilli, TaskGeneration: c.task.generation}
		count := len(request.GetPartitions())
		for _, q := range questions[1:] {
			request.Others = append(request.Others, &leatv1.TopicPartitions{TopicId: q.GetTopic().GetId(), Partitions: q.led})
			count += len(q.led)
		}
		asking.Go(func() {
			found, err := c.listOffsets(ctx, address, patience, request, count)
			if err != nil {
				found = slices.Repeat([]*leatv1.PartitionOffsets{{Error: wire.ToProto(err)}}, count)
			}
			mu.Lock()
			defer mu.Unlock()
			for _, q := range questions {
				for _, partition := range q.led {
					q.answers[int(partition)], found = found[0], found[1:]
				}
			}
		})
	}
	asking.Wait()
}

// byLeader groups the partitions by their leaders' addresses. One without a leader gets
// an error for its answer.
func byLeader(inquiries []inquiry) map[string][]question {
	questions := map[string][]question{}
	for _, q := range inquiries {
		led := map[string][]int32{}
		for _, partition := range q.partitions {
			if address, err := q.leader(partition); err == nil {
				led[address] = append(led[address], int32(partition))
			} else {
				q.answers[partition] = &leatv1.PartitionOffsets{Error: wire.ToProto(err)}
			}
		}
		for address, partitions := range led {
			questions[address] = append(questions[address], question{q, partitions})
		}
	}
	return questions
}

func (c *Client) listOffsets(ctx context.Context, address string, patience time.Duration, request *leatv1.ListOffsetsRequest, count int) (found []*leatv1.PartitionOffsets, err error) {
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
	case err == nil && len(found) != count:
		return nil, errors.New("a node answered for the wrong number of partitions")
	}
	return found, err
}

// survey is allOffsets for the partitions given, or else for all that a topic has.
func (c *Client) survey(ctx context.Context, topic string, partitions []int, unixMilli *int64) (map[int]*leatv1.PartitionOffsets, layout, error) {
	l, err := c.layout(ctx, topic)
	if err != nil {
		return nil, l, err
	}
	for _, partition := range partitions {
		if err := l.checkPartition(partition); err != nil {
			return nil, l, err
		}
	}
	if len(partitions) == 0 {
		partitions = l.allPartitions()
	}
	return c.allOffsets(ctx, l, partitions, unixMilli)
}

// allOffsets inquires about one topic until no partition has an error. It also returns
// the latest layout that it saw.
func (c *Client) allOffsets(ctx context.Context, l layout, missing []int, unixMilli *int64) (map[int]*leatv1.PartitionOffsets, layout, error) {
	answers := make(map[int]*leatv1.PartitionOffsets, len(missing))
	l, err := c.retryAtLeaders(ctx, l, func(ctx context.Context, patience time.Duration, l layout) (trouble error) {
		q := inquiryAbout(l, missing)
		c.inquire(ctx, patience, unixMilli, q)
		missing = nil
		for _, partition := range q.partitions {
			if err := wire.FromProto(q.answers[partition].GetError()); err == nil {
				answers[partition] = q.answers[partition]
			} else if missing = append(missing, partition); trouble == nil || !wire.Passing(err) {
				trouble = err
			}
		}
		return trouble
	})
	return answers, l, err
}
