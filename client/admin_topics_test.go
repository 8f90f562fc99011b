package client_test

import (
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/nodetest"
)

func TestChecksChangeNothing(t *testing.T) {
	r, c := start(t, client.RetentionTime(time.Hour), client.Buffered())
	admin := c.Admin()
	before, err := admin.Topics(r.Ctx)
	r.Must(err)

	r.Must(admin.CheckTopic(r.Ctx, "new", client.ReplicaAssignment([][]int{{1}, {1}})))
	wantError(t, admin.CheckTopic(r.Ctx, topic), client.ErrTopicExists)
	wantError(t, admin.CheckTopic(r.Ctx, "new", client.Replicas(2)), client.ErrInvalid, "2 replicas")
	wantError(t, admin.CheckTopic(r.Ctx, "new", client.RetentionTime(7)), client.ErrInvalid, "retention-time cannot be 7ns")
	wantError(t, admin.AlterTopic(r.Ctx, topic, client.ReplicaAssignment([][]int{{1}})), client.ErrInvalid, "move its partitions")

	got, err := admin.CheckAlteration(r.Ctx, topic, client.RetentionTime(0), client.Synced(), client.Compact(), client.TombstoneTime(time.Minute))
	r.Must(err)
	want := before[0]
	want.RetentionTime, want.Buffered, want.Compact, want.TombstoneTime = 0, false, true, time.Minute
	if after, err := admin.Topics(r.Ctx); err != nil || got != want || !slices.Equal(after, before) {
		t.Errorf("got %+v, want %+v; the topics are %+v, %v", got, want, after, err)
	}
}

func TestTruncate(t *testing.T) {
	r, c := start(t, client.Partitions(2))
	admin, epoch := c.Admin(), time.Now().Add(-time.Hour)
	for partition, count := range []int{10, 3} {
		p := r.Producer(c, client.ToPartition(partition))
		for i := range count {
			r.Must(p.Send(r.Ctx, client.Record{Value: []byte(strconv.Itoa(i)), Time: epoch.Add(time.Duration(i) * time.Second)}))
		}
		r.Must(p.Close(r.Ctx))
	}
	wantLeft := func(first, second []string) {
		t.Helper()
		r.Want(first...)(r.Read(c, client.OnlyPartitions(0)))
		r.Want(second...)(r.Read(c, client.OnlyPartitions(1)))
	}
	wantError(t, admin.Truncate(r.Ctx, topic, 11), client.ErrOffsetOutOfRange, "use 10 at most")
	wantError(t, admin.Truncate(r.Ctx, topic, 4, 1), client.ErrOffsetOutOfRange, "use 3 at most")
	wantError(t, admin.Truncate(r.Ctx, topic, 1, 0, 2), client.ErrInvalid, "no partition 2")
	wantError(t, admin.Truncate(r.Ctx, topic, -1), client.ErrInvalid)

	r.Must(admin.Truncate(r.Ctx, topic, 1, 1))
	wantLeft(nodetest.Numbers(0, 9), nodetest.Numbers(1, 2))
	r.Must(admin.TruncateBefore(r.Ctx, topic, epoch.Add(2*time.Second)))
	r.Must(admin.Truncate(r.Ctx, topic, 1))
	wantLeft(nodetest.Numbers(2, 9), nodetest.Numbers(2, 2))
	r.Must(admin.Truncate(r.Ctx, topic, 5))
	wantLeft(nodetest.Numbers(5, 9), nil)
	r.Must(admin.Truncate(r.Ctx, topic, client.EndOffset))
	wantLeft(nil, nil)
}

// R4
func TestAddedReplicasTakeOverFromALostNode(t *testing.T) {
	r := startTrial(t, client.Replicas(1))
	admin := r.witness.Admin()
	p, err := r.witness.Producer(r.Ctx, topic)
	r.Must(err)
	r.Must(p.Send(r.Ctx, value("before")))
	r.Must(p.Flush(r.Ctx))

	r.Must(admin.AlterTopic(r.Ctx, topic, client.Replicas(3)))
	r.Until("min-in-sync can rise", func() bool { return admin.AlterTopic(r.Ctx, topic, client.MinInSync(2)) == nil })
	r.Must(r.AwaitHealthy(r.Ctx))
	r.Stop(r.replicas[0])
	r.Must(p.Send(r.Ctx, value("after")))
	r.Must(p.Close(r.Ctx))

	consumer, err := r.witness.Consumer(r.Ctx, topic, client.FromBeginning(), client.StopAtEnd())
	r.Must(err)
	var got []string
	for record, err := range consumer.Records(r.Ctx) {
		r.Must(err)
		got = append(got, string(record.Value))
	}
	if !slices.Equal(got, []string{"before", "after"}) {
		t.Errorf("got %q", got)
	}
}
