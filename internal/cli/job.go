package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/wire"
)

const (
	firstPoll, slowestPoll = 10 * time.Millisecond, 250 * time.Millisecond
	// stallAfter is how long a job may seem to stand still before its obstacles are named.
	stallAfter  = 2 * time.Second
	unknownLeft = -1
)

// A job is work that the cluster has been asked for, and does whether or not anyone waits.
type job struct {
	name  string // such as "the drain of node 4"
	watch string // a command that shows how it is going
	done  string // what to say at the end
	// left returns how many partitions have yet to move, or unknownLeft.
	left func(context.Context) (int, error)
}

func addNoWaitFlag(cmd *cobra.Command) *bool {
	return cmd.Flags().Bool("no-wait", false, "return once the work has begun")
}

// follow returns when a job is done.
func (a *app) follow(ctx context.Context, admin *client.Admin, noWait bool, j job) error {
	if noWait {
		a.say("%s has begun; see `%s`", j.name, j.watch)
		return nil
	}
	switch err := a.await(ctx, admin, j); {
	case ctx.Err() != nil && err != nil:
		return fmt.Errorf("interrupted, but %s goes on; see `%s`", j.name, j.watch)
	case errors.Is(err, client.ErrUnavailable):
		return advise(err, j.name+" goes on once the cluster can; see `leat cluster status`")
	case err != nil:
		return err
	}
	a.say("%s", j.done)
	return nil
}

func (a *app) await(ctx context.Context, admin *client.Admin, j job) error {
	label := "Waiting for " + j.name
	progress := a.showSpinner(label)
	defer progress.stop()
	last, since, said := unknownLeft, time.Now(), map[string]bool{}
	for pause := firstPoll; ; pause = min(2*pause, slowestPoll) {
		left, err := j.left(ctx)
		switch {
		case err != nil || left == 0:
			return err
		case left != last && left != unknownLeft:
			last, since = left, time.Now()
			progress.describe(fmt.Sprintf("%s: %s to go", label, english.Plural(left, "partition", "")))
		case time.Since(since) > stallAfter:
			for _, obstacle := range obstacles(ctx, admin) {
				if !said[obstacle] {
					said[obstacle] = true
					progress.interrupt(func() { a.say("%s is waiting: %s", j.name, obstacle) })
				}
			}
			since = time.Now()
		}
		if !wire.Pause(ctx, pause) {
			return ctx.Err()
		}
	}
}

func obstacles(ctx context.Context, admin *client.Admin) []string {
	health, err := admin.Health(ctx)
	if err == nil && len(health.Problems) == 0 {
		return []string{"the new replicas are still copying records"}
	}
	return health.Problems // an error comes again at the next poll
}
