package client_test

import (
	"context"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/faultnet"
	"github.com/leatstream/leat/internal/nodetest"
	"github.com/leatstream/leat/leattest"
)

func TestG4EveryRecordIsProcessedOnceWhileMembersComeAndGo(t *testing.T) {
	const partitions, each = 6, 400
	r, c := start(t, client.Partitions(partitions))
	w := newCrew(t, r.Guard)
	w.fill(c, partitions, each)
	slowly := func() { time.Sleep(time.Millisecond) } // so that partitions move in mid-batch
	random := rand.New(rand.NewPCG(1, 2))
	hands := []*hand{w.join(c, slowly)}
	for step := range 16 {
		w.until("the group gets on", func() bool { return len(w.processed) >= step*100 })
		if i := random.IntN(len(hands)); len(hands) > 1 && random.IntN(5) < 2 {
			hands[i].leave()
			hands = slices.Delete(hands, i, i+1)
		} else {
			hands = append(hands, w.join(c, slowly))
		}
	}
	w.awaitProcessed(partitions * each)
	for _, h := range hands {
		h.leave()
	}
	w.wantNoRepeats()
	wantStored(t, r, c, slices.Repeat([]int64{each}, partitions)...)
}

func TestOnlyThePartitionsThatMoveAreRevoked(t *testing.T) {
	r, c := start(t, client.Partitions(4))
	w := newCrew(t, r.Guard)
	first := w.join(c, nil)
	w.until("one has all", func() bool { return len(first.owns) == 4 })
	second := w.join(c, nil)
	w.until("they share", func() bool { return len(second.owns) == 2 })
	w.locked(func() {
		if moved := slices.Sorted(maps.Keys(second.owns)); !slices.Equal(slices.Sorted(slices.Values(first.revoked)), moved) {
			t.Errorf("%v were revoked, and %v moved", first.revoked, moved)
		}
	})
	second.leave()
	w.until("one has all again", func() bool { return len(first.owns) == 4 && len(second.owns) == 0 })
}

func TestCommitWorksInsideOnRevoked(t *testing.T) {
	r, c := start(t, client.Partitions(2))
	w := newCrew(t, r.Guard)
	w.fill(c, 2, 5)
	var consumer *client.Consumer
	ctx, stop := context.WithCancel(r.Ctx)
	defer stop()
	consumer = r.Consumer(c, team, client.ManualCommit(), client.OnRevoked(func([]int) {
		r.Must(consumer.Commit(r.Ctx))
		stop()
	}))
	seen := 0
	for _, err := range consumer.Records(ctx) {
		if err != nil {
			wantError(t, err, context.Canceled)
		} else if seen++; seen == 10 {
			r.Consumer(c, team)
		}
	}
	wantStored(t, r, c, 5, 5)
}

func TestG4ALoopThatIsStuckOrNeverRunsHoldsUpNoRebalance(t *testing.T) {
	r, c := start(t, client.Partitions(3))
	w := newCrew(t, r.Guard)
	w.fill(c, 3, 5)
	stuck, freed := make(chan struct{}, 15), make(chan struct{})
	free := sync.OnceFunc(func() { close(freed) })
	defer free()
	first := w.join(c, func() {
		stuck <- struct{}{}
		<-freed
	}, client.HandOverWithin(50*time.Millisecond))
	<-stuck
	unread := r.Consumer(c, team, client.OnRevoked(func([]int) { t.Error("what was never assigned was revoked") }))
	r.Until("the member that never reads has a partition", func() bool {
		positions, err := c.Admin().Consumers(r.Ctx)
		r.Must(err)
		return len(slices.CompactFunc(positions, func(a, b client.ConsumerPosition) bool { return a.Member == b.Member })) > 1
	})
	last := w.join(c, nil)
	w.until("the last has its share", func() bool { return len(last.owns) == 1 })
	r.Must(unread.Close())
	free()
	w.awaitProcessed(15)
	w.until("each has one owner", func() bool { return len(first.owns)+len(last.owns) == 3 })
}

func TestMembersThatStopAtTheEndReadAllBetweenThem(t *testing.T) {
	r, c := start(t, client.Partitions(3))
	newCrew(t, r.Guard).fill(c, 3, 50)
	counts := make(chan int)
	for range 4 {
		go func() {
			values, err := r.Read(c, team)
			if err != nil {
				t.Error(err)
			}
			counts <- len(values)
		}()
	}
	if total := <-counts + <-counts + <-counts + <-counts; total != 150 {
		t.Errorf("they read %d records of 150", total)
	}
	wantStored(t, r, c, 50, 50, 50)
}

func TestG1AMemberThatTimedOutCannotCommitAndJoinsAgain(t *testing.T) {
	r, c := start(t)
	r.Produce(c, numbers(0, 9)...)
	network := new(faultnet.Network)
	host := network.NewHost()
	paused, err := client.Connect(r.Ctx, client.Addresses(r.Node.Addr()), client.Dialer(host.Dial))
	r.Must(err)
	defer paused.Close()
	var revoked int
	zombie := r.Consumer(paused, team, client.ManualCommit(), client.OnRevoked(func([]int) { revoked++ }))
	r.Want("0", "1", "2")(r.Take(zombie, 3))

	resume := host.StallRequests()
	r.Want(numbers(0, 9)...)(r.Read(c, team)) // which waits for the partition
	resume()
	wantError(t, zombie.Commit(r.Ctx), client.ErrConsumerFenced, "partition 0")
	wantStored(t, r, c, 10)

	r.Produce(c, "10")
	r.Want("10")(r.Take(zombie, 1))
	r.Must(zombie.Commit(r.Ctx))
	if revoked != 1 {
		t.Errorf("the loss was reported %d times", revoked)
	}
}

func TestC4AGroupGoesOnThroughFailoverAndWithoutAQuorum(t *testing.T) {
	t.Parallel()
	cluster := nodetest.StartCluster(nodetest.NewGuard(t, nodetest.Patience), 1, nodetest.Apart(1, 3))
	c := cluster.Client()
	cluster.Must(c.Admin().CreateTopic(cluster.Ctx, nodetest.Topic, client.ReplicaAssignment([][]int{{1}, {1}})))
	p, err := c.Producer(cluster.Ctx, nodetest.Topic)
	cluster.Must(err)
	w := newCrew(t, cluster.Guard)
	hands := []*hand{w.join(c, nil), w.join(c, nil)}
	w.until("they share", func() bool { return len(hands[0].owns) == 1 && len(hands[1].owns) == 1 })
	sent, revoked := 0, 0
	w.locked(func() { revoked = len(hands[0].revoked) })
	flow := func() {
		for range 10 {
			cluster.Must(p.Send(cluster.Ctx, value("x")))
			sent++
		}
		w.awaitProcessed(sent)
	}

	flow()
	for _, id := range []int{2, 3, 4} {
		cluster.Kill(id)
		flow()
	}
	cluster.Start(2, 3, 4)
	awaitStored(cluster.Guard, c, 20, 20)
	w.wantNoRepeats()
	w.locked(func() {
		if len(hands[0].revoked) > revoked || len(hands[1].revoked) > 0 {
			t.Error("the group rebalanced")
		}
	})
}

func TestAGroupFollowsItsPartitionsWhenTheControllerLeaderDies(t *testing.T) {
	t.Parallel()
	cluster := leattest.Start(t, leattest.Nodes(3))
	c, w := cluster.Client(), newCrew(t, nodetest.NewGuard(t, nodetest.Patience))
	w.Must(c.Admin().CreateTopic(w.Ctx, nodetest.Topic, client.Partitions(3)))
	first := w.join(c, nil)
	w.fill(c, 3, 10)
	w.awaitProcessed(30)

	cluster.Kill(cluster.Controller())
	w.join(c, nil)
	w.fill(c, 3, 10)
	first.leave()
	w.awaitProcessed(60)
	awaitStored(w.Guard, c, 20, 20, 20)
	w.wantNoRepeats()
}
