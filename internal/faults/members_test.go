package faults

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/faultnet"
	"github.com/leatstream/leat/internal/nodetest"
)

// recordsToFailure is how many records a member finishes before it fails.
func recordsToFailure(random *rand.Rand) int { return 1 + random.IntN(40) }

// failing is the life of a member with a host of its own, to which fail happens in
// the middle of its loop. Fail is told the record that was finished last.
func failing(c *nodetest.Cluster, fail func(ctx context.Context, g *group, host *faultnet.Host, last client.Record) error, options ...client.ConsumerOption) life {
	return func(ctx context.Context, g *group, random *rand.Rand) error {
		host, left := c.Network.NewHost(), recordsToFailure(random)
		own, err := c.Connect(g.Ctx, client.Dialer(host.Dial))
		if err != nil {
			return err
		}
		defer own.Close()
		consumer, err := own.Consumer(g.Ctx, topic, append(options, client.Group(groupName))...)
		if err != nil {
			return err
		}
		err = work(ctx, consumer, func(record client.Record) error {
			g.finished(record, false)
			if left--; left == 0 {
				g.t.Logf("a member fails at offset %d of partition %d", record.Offset, record.Partition)
				return fail(ctx, g, host, record)
			}
			if left < -recordsAfterWaking {
				return errLeaves
			}
			return nil
		})
		switch {
		case errors.Is(err, errDied):
			return nil
		case errors.Is(err, errLeaves):
			err = nil
		}
		return cmp.Or(err, unlessFenced(consumer.Close()))
	}
}

// unlessFenced is for the Close of a member that has failed, which may say so.
func unlessFenced(err error) error {
	if errors.Is(err, client.ErrConsumerFenced) {
		return nil
	}
	return err
}

// recordsAfterWaking is how long a member stays once it is heard again.
const recordsAfterWaking = 10

// How a failing member's loop ends.
var (
	errDied   = errors.New("the member has died")
	errLeaves = errors.New("the member leaves")
)

// killed dies with records fetched and not finished, and finished and not stored (G2).
func killed(c *nodetest.Cluster) life {
	return failing(c, func(_ context.Context, _ *group, host *faultnet.Host, _ client.Record) error {
		host.Kill()
		return errDied
	})
}

// cutOff is unheard until it has a successor, and then all that it sent arrives (G1).
func cutOff(c *nodetest.Cluster) life {
	return failing(c, func(ctx context.Context, g *group, host *faultnet.Host, last client.Record) error {
		defer host.StallRequests()()
		g.awaitSuccessor(ctx, last)
		return nil
	})
}

// forgetful leaves without a commit.
func forgetful(c *nodetest.Cluster) life {
	return failing(c, func(context.Context, *group, *faultnet.Host, client.Record) error { return errLeaves }, client.ManualCommit())
}
