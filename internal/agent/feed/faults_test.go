package feed_test

import (
	"fmt"
	"io"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/agent/feed"
	"github.com/leatstream/leat/internal/backup"
	"github.com/leatstream/leat/internal/nodetest"
	"github.com/leatstream/leat/internal/task"
)

func TestAPausedFeedThatWakesAfterItsSuccessorChangesNothing(t *testing.T) {
	t.Parallel()
	r := startRig(t, 1)
	r.held.Store(true)
	r.create("/u/:id", plainLane)
	assigned := r.await("is assigned", func(t client.Task) bool { return t.Generation > 0 })

	// The first assignment runs here, where nothing tells it to stop.
	host, progress, ended := r.Network.NewHost(), new(task.Progress), make(chan error, 1)
	sleeper := r.Client(client.Dialer(host.Dial), client.AsTask(assigned.ID, assigned.Generation))
	go func() {
		ended <- feed.Run(r.Ctx, &task.Assignment{
			Name: "u.l", Config: typeText("/u/:id", plainLane), Client: sleeper, Logger: slog.New(slog.DiscardHandler), Progress: progress,
		})
	}()
	r.produce("a=1")
	r.Until("its write is acknowledged", func() bool { return progress.Out.Load() == 1 })
	r.Network.Block(host, r.Member(1).Host)
	r.produce("a=2")
	r.Until("it has a write in hand", func() bool { return progress.In.Load() == 2 })

	r.restart(false)
	r.produce("a=3")
	r.wantWrites("/u/a l=1", "/u/a l=2", "/u/a l=3")
	r.Heal()
	nodetest.WantError(t, <-ended, client.ErrProducerFenced)
	r.wantWrites("/u/a l=1", "/u/a l=2", "/u/a l=3")
}

func TestEachRecordIsWrittenOnceAndInOrderThroughCrashes(t *testing.T) {
	t.Parallel()
	const agents, perRound = 7, 700
	r := startRig(t, 3)
	r.Must(r.admin.CreateTopic(r.Ctx, "in", client.Partitions(3)))
	r.create("/u/:id", plainLane)
	var want []string
	round := func() {
		var records []string
		for range perRound {
			agent, n := len(want)%agents, len(want)
			records, want = append(records, fmt.Sprintf("%d=%d", agent, n)), append(want, fmt.Sprintf("/u/%d l=%d", agent, n))
		}
		r.produce(records...)
	}
	round()
	running := r.awaitRunning("")
	round()
	r.Kill(running.Node)
	round()
	r.Start(running.Node)
	round()
	r.PowerCut(r.IDs()...)
	r.Start(r.IDs()...)
	round()

	byAgent := func(a, b string) int { return strings.Compare(a[:len("/u/0")], b[:len("/u/0")]) }
	got := r.awaitWrites(len(want))
	slices.SortStableFunc(got, byAgent)
	if slices.SortStableFunc(want, byAgent); !slices.Equal(got, want) {
		t.Errorf("the feed made %d writes of %d records, or made them out of order", len(got), len(want))
	}
}

func TestAFeedWhoseSourceHasLostRecordsReadsItAgain(t *testing.T) {
	t.Parallel()
	r := startRigOf(t, nodetest.Apart(3, 1))
	r.Must(r.admin.CreateTopic(r.Ctx, "in", client.Replicas(2), client.MinInSync(1)))
	r.create("/u/:id", plainLane)
	partitions, err := r.admin.Partitions(r.Ctx, "in")
	r.Must(err)
	ahead, behind := partitions[0].Replicas[0], partitions[0].Replicas[1]
	r.Stop(behind)
	r.produce("a=lost")
	r.wantWrites("/u/a l=lost")

	r.Stop(ahead)
	r.Start(behind)
	_, err = r.admin.ElectLeader(r.Ctx, "in", 0, true)
	r.Must(err)
	r.produce("a=new", "b=new")
	r.Start(ahead)
	r.wantWrites("/u/a l=lost", "/u/a l=new", "/u/b l=new")
	r.awaitRunning("lost records")
}

func TestAFeedWritesAgainWhatItsStateTopicHasLost(t *testing.T) {
	t.Parallel()
	for name, later := range map[string][]string{"while it is idle": nil, "before its next write": {"b=2"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := startRigOf(t, nodetest.Apart(2, 1))
			r.held.Store(true) // it runs here, and so outlives both nodes
			r.create("/u/:id", plainLane)
			r.produce("a=1")
			for _, topic := range []string{"in", "agent.u"} {
				r.Must(r.admin.AlterTopic(r.Ctx, topic, client.Replicas(2), client.MinInSync(1)))
			}
			r.Must(r.AwaitHealthy(r.Ctx))
			r.Stop(2)
			a := &task.Assignment{
				Name: "u.l", Config: typeText("/u/:id", plainLane), Client: r.Client(), Logger: slog.New(slog.DiscardHandler), Progress: new(task.Progress),
			}
			var running sync.WaitGroup
			t.Cleanup(running.Wait)
			running.Go(func() { _ = feed.Run(t.Context(), a) })
			r.Until("its write is acknowledged", func() bool { return a.Progress.Out.Load() == 1 })

			r.Stop(1)
			r.Start(2)
			for _, topic := range []string{"in", "agent.u"} {
				_, err := r.admin.ElectLeader(r.Ctx, topic, 0, true)
				r.Must(err)
			}
			r.produce(later...)
			r.Until("the lost write is back", func() bool { return slices.Contains(r.read("agent.u"), "/u/a l=1") })
		})
	}
}

func TestARestoredFeedGoesOnFromItsPlace(t *testing.T) {
	t.Parallel()
	from, to, dir := startRig(t, 1), startRig(t, 1), t.TempDir()
	from.create("/u/:id", plainLane)
	from.produce("a=1")
	from.awaitWrites(1)
	from.restart(false) // for a later generation and epoch
	from.produce("a=2")
	from.awaitWrites(2)
	from.restart(true)
	from.produce("a=3")
	_, err := backup.Create(from.Ctx, from.user, dir, io.Discard)
	from.Must(err)

	saved, err := backup.Open(dir)
	to.Must(err)
	verified, err := saved.Verify(to.Ctx, io.Discard)
	to.Must(err)
	_, err = verified.Restore(to.Ctx, to.user, io.Discard)
	to.Must(err)
	to.produce("a=4")
	to.wantWrites("/u/a l=1", "/u/a l=2", "/u/a l=3", "/u/a l=4")
}
