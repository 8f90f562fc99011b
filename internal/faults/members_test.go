package faults

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/faultnet"
)

// recordsToFailure is how many records a member finishes before it fails.
func recordsToFailure(random *rand.Rand) int { return 1 + random.IntN(40) }

// A victim is a member with a host of its own, in the middle of its loop.
type victim struct {
	*group
	host     *faultnet.Host
	consumer *client.Consumer
	last     client.Record // that it has finished
}

// failing is the life of a member to which fail happens.
func failing(fail func(context.Context, victim) error, options ...client.ConsumerOption) life {
	return func(ctx context.Context, g *group, random *rand.Rand) error {
		host, left := g.nodes.NewHost(), recordsToFailure(random)
		own, err := g.tryConnect(g.Ctx, client.Dialer(host.Dial))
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
				return fail(ctx, victim{g, host, consumer, record})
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
func killed() life {
	return failing(func(_ context.Context, v victim) error {
		v.host.Kill()
		return errDied
	})
}

// cutOff makes a commit that arrives only once it has a successor (G1).
func cutOff() life {
	return failing(func(ctx context.Context, v victim) error {
		release, answer := v.host.StallRequests(), make(chan error, 1)
		go func() { answer <- v.consumer.Commit(v.Ctx) }()
		succeeded := v.awaitSuccessor(ctx, v.last)
		release()
		if <-answer == nil && succeeded {
			return errors.New("its commit was accepted after it had a successor")
		}
		v.askPositions(ctx) // before the successor stores another
		return nil
	})
}

// forgetful leaves without a commit.
func forgetful() life {
	return failing(func(context.Context, victim) error { return errLeaves }, client.ManualCommit())
}
