package faults

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"time"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/history"
	"github.com/leatstream/leat/internal/wire"
)

const (
	groupName = "g"
	// maxStay is the longest that a clean member stays.
	maxStay = 4 * time.Second
)

// relapses is the chance that a seat's next member fails as its first did. The soak raises it.
var relapses = 0.0

// A group reads the trial's topic while its members come and go. None may ever get an error.
type group struct {
	*trial
	partitions []*history.Group
	members    *crew
	toFail     atomic.Int32 // seats whose first member is still there
}

// A life is all that one member does. It ends early, in the same manner, if ctx does.
type life func(ctx context.Context, g *group, random *rand.Rand) error

// withGroup starts a group that has a seat for each way of failing, and two for
// members that leave cleanly. A seat gets a new member as soon as it is empty.
func (r *trial) withGroup(failures ...life) *trial {
	g := &group{trial: r, members: newCrew(r.Ctx)}
	for _, log := range r.logs {
		g.partitions = append(g.partitions, log.Group())
	}
	r.group = g
	r.t.Cleanup(g.members.stop)
	ctx, clean := g.members.ctx, leavesCleanly(r.connect())
	for _, first := range append(failures, clean, clean) {
		random := rand.New(rand.NewPCG(r.random.Uint64(), 0))
		g.toFail.Add(1)
		g.members.working.Go(func() {
			err := first(ctx, g, random)
			for g.toFail.Add(-1); err == nil && ctx.Err() == nil; {
				next := clean
				if random.Float64() < relapses {
					next = first
				}
				err = next(ctx, g, random)
			}
			if err != nil {
				r.fail(fmt.Errorf("a member failed: %w", err))
			}
		})
	}
	g.members.working.Go(func() {
		for wire.Pause(ctx, askEndEvery) {
			g.askPositions(ctx)
		}
	})
	return r
}

func (g *group) finished(record client.Record, clean bool) {
	g.partitions[record.Partition].Finished(record.Offset, record.Value, clean)
}

// work finishes records until ctx ends, and leaves none in hand.
func work(ctx context.Context, consumer *client.Consumer, finish func(client.Record) error) error {
	for record, err := range consumer.Records(ctx) {
		if err == nil {
			err = finish(record)
		} else if ctx.Err() != nil {
			return nil
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// serve is a whole clean life, which lasts until ctx ends or the options stop it.
func (g *group) serve(ctx context.Context, c *client.Client, options ...client.ConsumerOption) error {
	consumer, err := c.Consumer(g.Ctx, topic, append(options, client.Group(groupName))...)
	if err != nil {
		return err
	}
	var finished []client.Record
	err = work(ctx, consumer, func(record client.Record) error {
		g.finished(record, false)
		finished = append(finished, record)
		return nil
	})
	if !mayStarve {
		err = cmp.Or(err, consumer.Close())
	} else if lapse := cmp.Or(consumer.Commit(g.Ctx), consumer.Close()); lapse != nil { // Commit tells of any partition that was lost
		g.t.Logf("a member has not left cleanly: %v", lapse)
		return err
	}
	for _, record := range finished {
		g.finished(record, true)
	}
	return err
}

func leavesCleanly(c *client.Client) life {
	return func(ctx context.Context, g *group, random *rand.Rand) error {
		ctx, cancel := context.WithTimeout(ctx, time.Duration(random.Int64N(int64(maxStay))))
		defer cancel()
		return g.serve(ctx, c)
	}
}

// askPositions shows the checker the stored positions, and reports whether all were given.
func (g *group) askPositions(ctx context.Context) (all bool) {
	var answered []func(int64)
	for _, p := range g.partitions {
		answered = append(answered, p.AskPosition())
	}
	ctx, cancel := context.WithTimeout(ctx, queryPatience)
	defer cancel()
	positions, _ := g.admin.Consumers(ctx) // a query may fail, but never mislead
	positions = slices.DeleteFunc(positions, func(p client.ConsumerPosition) bool { return p.Name != groupName })
	for _, p := range positions {
		answered[p.Partition](p.Offset)
	}
	return len(positions) == len(g.partitions)
}

// awaitSuccessor returns once a position past a silent member's last record is
// stored, which only another member can have done. It reports false if ctx ends first.
func (g *group) awaitSuccessor(ctx context.Context, last client.Record) bool {
	for wire.Pause(ctx, askEndEvery) {
		if _, stored := g.partitions[last.Partition].Progress(); stored > last.Offset+1 {
			return true
		}
	}
	return false
}

// awaitCatchUp returns once the members have finished all that consumers have read by now (G4).
func (g *group) awaitCatchUp() {
	g.t.Helper()
	for i, p := range g.partitions {
		end := g.traffic.progress.readEnd(i)
		g.Until("the group has caught up", func() bool {
			finished, _ := p.Progress()
			return finished >= end
		})
	}
	g.Must(g.history.Err())
}

// disband has every member leave, once each failure has happened and been got over.
func (g *group) disband() {
	g.t.Helper()
	g.Until("every seat's first member has gone", func() bool { return g.toFail.Load() == 0 })
	g.awaitCatchUp()
	g.members.stop()
	g.Must(context.Cause(g.Ctx))
}

// finish has one last member read what is left of a topic that nobody writes to.
func (g *group) finish() {
	g.t.Helper()
	g.Must(g.serve(g.Ctx, g.connect(), client.StopAtEnd()))
	g.Until("the positions are given", func() bool { return g.askPositions(g.Ctx) })
	for i, p := range g.partitions {
		p.Ended(g.offsets(i).EndOffset)
	}
}
