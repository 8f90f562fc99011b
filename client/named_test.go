package client_test

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/nodetest"
)

var (
	numbers = nodetest.Numbers
	billing = client.Named("billing")
)

// storedOffsets returns where the one consumer of a test reads next, by partition.
func storedOffsets(g nodetest.Guard, c *client.Client) (offsets []int64) {
	positions, err := c.Admin().Consumers(g.Ctx)
	g.Must(err)
	for _, p := range positions {
		offsets = append(offsets, p.Offset)
	}
	return offsets
}

func wantStored(t *testing.T, r *nodetest.Rig, c *client.Client, want ...int64) {
	t.Helper()
	if got := storedOffsets(r.Guard, c); !slices.Equal(got, want) {
		t.Fatalf("the stored offsets are %v, want %v", got, want)
	}
}

func awaitStored(g nodetest.Guard, c *client.Client, want ...int64) {
	g.Until("the positions are stored", func() bool { return slices.Equal(storedOffsets(g, c), want) })
}

func TestANameStoresItsStartWhichThenBeatsTheOption(t *testing.T) {
	r, c := start(t)
	r.Produce(c, numbers(0, 4)...)
	_, err := c.Consumer(r.Ctx, nodetest.Topic, billing, client.FromOffset(9))
	wantError(t, err, client.ErrOffsetOutOfRange, "0 to 5")
	wantStored(t, r, c)

	r.Consumer(c, billing, client.FromEnd(1))
	wantStored(t, r, c, 4)
	r.Produce(c, "5")
	r.Want("4", "5")(r.Read(c, billing, client.FromOffset(9)))
	r.Want()(r.Read(c, billing))
	r.Want(numbers(0, 5)...)(r.Take(r.Consumer(c, client.Named("new"), client.StopAtEnd()), -1))
}

func TestG2ARecordIsDeliveredAgainAfterABreakOrAPanic(t *testing.T) {
	r, c := start(t)
	r.Produce(c, numbers(0, 9)...)
	consumer := r.Consumer(c, billing)
	r.Want("0", "1", "2")(r.Take(consumer, 3))
	r.Want("2", "3")(r.Take(consumer, 2))
	r.Must(consumer.Commit(r.Ctx))
	wantStored(t, r, c, 4)
	r.Want("4", "5")(r.Take(consumer, 2))
	r.Must(consumer.Close())
	wantStored(t, r, c, 5)
	wantError(t, consumer.Commit(r.Ctx), client.ErrClosed)

	func() {
		defer func() { _ = recover() }()
		consumer := r.Consumer(c, billing)
		defer consumer.Close()
		for record, err := range consumer.Records(r.Ctx) {
			r.Must(err)
			if record.Offset == 7 {
				panic("a bug")
			}
		}
	}()
	r.Want("7", "8", "9")(r.Read(c, billing))
}

func TestG2TheTimerCommitsWhileTheLoopIsBusyOrIdle(t *testing.T) {
	r, c := start(t)
	r.Produce(c, numbers(0, 9)...)
	ctx, stop := context.WithCancel(r.Ctx)
	defer stop()
	idle := client.OnIdle(func() {
		if storedOffsets(r.Guard, c)[0] >= 4 {
			awaitStored(r.Guard, c, 10)
			stop()
		}
	})
	for record, err := range r.Consumer(c, billing, idle).Records(ctx) {
		if err != nil {
			wantError(t, err, context.Canceled)
		} else if record.Offset == 4 {
			awaitStored(r.Guard, c, 4) // and not the rest, which has been fetched
		}
	}
	wantStored(t, r, c, 10)
}

func TestG2AKilledConsumerRepeatsAndLeavesNoGap(t *testing.T) {
	r, c := start(t)
	r.Produce(c, numbers(0, 99)...)
	doomed := r.Client()
	consumer := r.Consumer(doomed, billing, client.ManualCommit())
	r.Want(numbers(0, 19)...)(r.Take(consumer, 20))
	r.Must(consumer.Commit(r.Ctx))
	r.Want(numbers(20, 49)...)(r.Take(consumer, 30))
	r.Must(doomed.Close())
	r.Want(numbers(20, 99)...)(r.Read(c, billing, client.ManualCommit()))
	wantStored(t, r, c, 20)
}

func TestG2NothingIsFinishedBeforeItIsFlushed(t *testing.T) {
	r, c := start(t)
	r.Produce(c, numbers(0, 9)...)
	var failure error
	consumer := r.Consumer(c, billing, client.BeforeCommit(func() error { return failure }))
	r.Want(numbers(0, 3)...)(r.Take(consumer, 4))
	failure = errors.New("the pipe is broken")
	_, err := r.Take(consumer, -1)
	wantError(t, err, failure)
	wantError(t, consumer.Commit(r.Ctx), failure)
	wantError(t, consumer.Close(), failure)
	wantStored(t, r, c, 3)
}

func TestG1ANamesakeTakesOverAndTheOldOneCannotCommit(t *testing.T) {
	r, c := start(t)
	r.Produce(c, numbers(0, 9)...)
	old := r.Consumer(c, billing, client.ManualCommit())
	r.Want("0", "1")(r.Take(old, 2))
	r.Want(numbers(0, 9)...)(r.Read(c, billing))
	wantError(t, old.Commit(r.Ctx), client.ErrConsumerFenced)
	_, err := r.Take(old, -1)
	wantError(t, err, client.ErrConsumerFenced)
	wantStored(t, r, c, 10)
}

func TestC3APositionGoesWithItsTopic(t *testing.T) {
	r, c := start(t)
	r.Produce(c, "old", "older")
	old := r.Consumer(c, billing)
	r.Want("old", "older")(r.Take(old, 2))
	r.Must(old.Commit(r.Ctx))
	r.Must(c.Admin().DeleteTopic(r.Ctx, nodetest.Topic))
	r.Produce(r.CreateTopic(), "a", "b", "c")
	_, err := r.Take(old, -1)
	wantError(t, err, client.ErrTopicNotFound)
	r.Want("a", "b", "c")(r.Read(c, billing))
}

func TestG3ARemovedOffsetIsAnErrorOrAReportedSkip(t *testing.T) {
	r, c := start(t)
	r.Produce(c, numbers(0, 9)...)
	r.Want("0", "1")(r.Read(c, billing, client.StopAfter(1)))
	r.Must(r.Consumer(c, client.Named("unread")).Close())
	r.Must(c.Admin().Truncate(r.Ctx, nodetest.Topic, 6))

	_, err := r.Read(c, billing)
	wantError(t, err, client.ErrOffsetOutOfRange, "6 to 10")
	var skips [][2]int64
	skip := client.SkipRemoved(func(_ int, from, to int64) { skips = append(skips, [2]int64{from, to}) })
	r.Want(numbers(6, 9)...)(r.Read(c, billing, skip))
	r.Want(numbers(6, 9)...)(r.Read(c, client.FromOffset(3), skip))
	r.Want(numbers(6, 9)...)(r.Read(c, client.Named("unread"), skip))
	if want := [][2]int64{{2, 6}, {3, 6}, {0, 6}}; !slices.Equal(skips, want) {
		t.Errorf("the skips were %v, want %v", skips, want)
	}
	_, err = r.Read(c, client.FromOffset(11), skip)
	wantError(t, err, client.ErrOffsetOutOfRange, "6 to 10")
}

func TestG3AConsumerThatFoundAPartitionEmptyIsToldWhatItMissed(t *testing.T) {
	r, c := start(t)
	names := []client.ConsumerOption{billing, client.Group("g")}
	for _, name := range names {
		r.Want()(r.Read(c, name))
	}
	r.Produce(c, numbers(0, 4)...)
	r.Must(c.Admin().Truncate(r.Ctx, nodetest.Topic, 3))
	for _, name := range names {
		_, err := r.Read(c, name)
		wantError(t, err, client.ErrOffsetOutOfRange, "3 to 5")
	}
}

func TestG3FromBeginningWorksWhileTheHeadIsRemoved(t *testing.T) {
	r, c := start(t)
	r.Produce(c, numbers(0, 5)...)
	for before := range int64(5) {
		truncated := make(chan error)
		go func() { truncated <- c.Admin().Truncate(r.Ctx, nodetest.Topic, before+1) }()
		got, err := r.Read(c)
		r.Must(errors.Join(err, <-truncated))
		r.Want(numbers(6-len(got), 5)...)(got, nil)
		if len(got) < int(5-before) {
			t.Fatalf("got only %v, of a topic that begins at %d", got, before+1)
		}
	}
}

func TestG3AFailedLookupIsNotAFreshStart(t *testing.T) {
	r, _ := start(t)
	c := r.Client(client.Timeout(200 * time.Millisecond))
	r.Stop()
	_, err := c.Consumer(r.Ctx, nodetest.Topic, billing)
	wantError(t, err, client.ErrUnavailable)
}

func TestRunningConsumersReadNewPartitionsFromTheirBeginning(t *testing.T) {
	r, c := start(t)
	consumers := []*client.Consumer{r.Consumer(c), r.Consumer(c, billing, client.FromEnd(0)), r.Consumer(c, client.Group("g"), client.FromEnd(0))}
	bounded := r.Consumer(c, client.Group("bounded"), client.StopAtEnd())
	r.Must(r.Consumer(c, client.Named("away"), client.FromEnd(0)).Close())
	r.Must(c.Admin().AddPartitions(r.Ctx, nodetest.Topic, 1))
	produceTo(r.Guard, c, 1, "a", "b")
	for _, consumer := range append(consumers, r.Consumer(c, client.Named("away"), client.FromEnd(0))) {
		r.Want("a", "b")(r.Take(consumer, 2))
	}
	r.Want()(r.Take(bounded, -1))
}

func produceTo(g nodetest.Guard, c *client.Client, partition int, values ...string) {
	p, err := c.Producer(g.Ctx, topic, client.ToPartition(partition))
	g.Must(err)
	for _, text := range values {
		g.Must(p.Send(g.Ctx, value(text)))
	}
	g.Must(p.Close(g.Ctx))
}

func TestConsumersAreListedResetAndDeleted(t *testing.T) {
	r, c := start(t, client.Partitions(2))
	admin := c.Admin()
	for partition := range 2 {
		produceTo(r.Guard, c, partition, numbers(0, 4)...)
	}
	consumer := r.Consumer(c, billing, client.FromEnd(2))
	positions, err := admin.Consumers(r.Ctx)
	r.Must(err)
	if p := positions[1]; p.Name != "billing" || p.Partition != 1 || p.Offset != 3 || p.Lag != 2 || p.Member == "" || p.LastSeen.IsZero() || p.Err != nil {
		t.Errorf("got %+v", p)
	}
	wantError(t, admin.ResetConsumer(r.Ctx, "billing", nodetest.Topic, client.FromBeginning()), client.ErrConsumerActive)
	_, err = admin.DeleteConsumer(r.Ctx, "billing", "")
	wantError(t, err, client.ErrConsumerActive)
	r.Must(consumer.Close())

	wantError(t, admin.ResetConsumer(r.Ctx, "billing", nodetest.Topic), client.ErrInvalid)
	wantError(t, admin.ResetConsumer(r.Ctx, "billing", nodetest.Topic, client.FromOffset(6)), client.ErrOffsetOutOfRange, "0 to 5")
	wantError(t, admin.ResetConsumer(r.Ctx, "nobody", nodetest.Topic, client.FromEnd(0)), client.ErrConsumerNotFound)
	r.Must(admin.ResetConsumer(r.Ctx, "billing", nodetest.Topic, client.FromEnd(0)))
	r.Must(admin.ResetConsumer(r.Ctx, "billing", nodetest.Topic, client.FromBeginning(), client.OnlyPartitions(1)))
	wantStored(t, r, c, 5, 0)
	r.Want(numbers(0, 4)...)(r.Read(c, billing))

	for partition, only := range [][]int{{0}, nil} {
		deleted, err := admin.DeleteConsumer(r.Ctx, "billing", "", only...)
		if err != nil || len(deleted) != 1 || deleted[0].Partition != partition || deleted[0].Offset != 5 {
			t.Fatalf("deleted %+v, %v", deleted, err)
		}
	}
	_, err = admin.DeleteConsumer(r.Ctx, "billing", "")
	wantError(t, err, client.ErrConsumerNotFound, `"billing"`)
}

func TestOptionsThatContradictEachOtherAreRefused(t *testing.T) {
	r, c := start(t)
	for i, options := range [][]client.ConsumerOption{
		{client.Named("")},
		{client.Named("no spaces")},
		{billing, client.Group("billing")},
		{client.Group("g"), client.OnlyPartitions(0)},
		{client.ManualCommit()},
		{client.FetchBytes(0)},
		{billing, client.HandOverWithin(time.Hour)},
	} {
		if _, err := c.Consumer(r.Ctx, nodetest.Topic, options...); !errors.Is(err, client.ErrInvalid) {
			t.Errorf("case %d: got %v", i, err)
		}
	}
	wantError(t, r.Consumer(c).Commit(r.Ctx), client.ErrInvalid)
}

func TestG3CompactionLeavesAGapOrOvertakesAStoredPosition(t *testing.T) {
	r, c := start(t, client.Compact(), client.SegmentSize(1024), client.TombstoneTime(time.Millisecond))
	p := r.Producer(c)
	put := func(key string, value []byte) {
		r.Must(p.Send(r.Ctx, client.Record{Key: []byte(key), Value: value}))
		r.Must(p.Flush(r.Ctx))
	}
	put("doomed", []byte("1"))
	put("kept", []byte("2"))
	consumer := r.Consumer(c, billing)
	r.Want("1", "2")(r.Take(consumer, 2))
	r.Must(consumer.Close())
	r.Must(r.Consumer(c, client.Named("unread"), client.FromOffset(1)).Close())
	put("kept", []byte("3"))
	put("doomed", nil)
	r.Until("the tombstone is dropped", func() bool {
		put("filler", make([]byte, 1024))
		values, err := r.Read(c, client.StopAfter(3))
		return err == nil && slices.Equal(values, []string{"3"})
	})

	r.Want("3")(r.Read(c, client.Named("unread"), client.StopAfter(3)))
	_, err := r.Read(c, billing)
	wantError(t, err, client.ErrOvertaken, "start again")
	r.Must(c.Admin().ResetConsumer(r.Ctx, "billing", nodetest.Topic, client.FromBeginning()))
	r.Want("3")(r.Read(c, billing, client.StopAfter(3)))
}
