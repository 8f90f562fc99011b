package backup_test

import (
	"context"
	"errors"
	"io"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/backup"
	"github.com/leatstream/leat/internal/nodetest"
	"github.com/leatstream/leat/storage"
)

var eager = []client.TopicOption{client.Compact(), client.TombstoneTime(time.Millisecond)}

func (s *site) bounds(topic string) (all [][2]int64) {
	s.t.Helper()
	_, err := s.admin.EndOffsets(s.Ctx, topic) // it waits for leaders
	s.Must(err)
	partitions, err := s.admin.Partitions(s.Ctx, topic)
	s.Must(err)
	for _, p := range partitions {
		s.Must(p.Err)
		all = append(all, [2]int64{p.StartOffset, p.EndOffset})
	}
	return all
}

func (s *site) batches(node int, topic string) (all [][]byte) {
	s.t.Helper()
	topics, err := s.admin.Copier().Topics(s.Ctx)
	s.Must(err)
	for _, t := range topics {
		if t.GetName() == topic {
			stored, err := s.Replica(node, storage.LogID{Topic: t.GetId()}).Batches()
			s.Must(err)
			for _, b := range stored {
				all = append(all, b.Batch)
			}
		}
	}
	return all
}

func TestLogsComeBackAsTheyWereStoredOnEveryReplica(t *testing.T) {
	t.Parallel()
	from := newSite(t, 3)
	from.create("plain")
	from.produce("plain", keyed("a=1", "b=2"))
	from.Must(from.admin.MovePartition(from.Ctx, "plain", 0, 3, 2, 1))
	_, err := from.admin.ElectLeader(from.Ctx, "plain", 0, false) // a second epoch
	from.Must(err)
	from.produce("plain", []client.Record{{Value: make([]byte, 3<<20), Time: time.UnixMilli(7), Headers: []client.Header{{Key: "h"}}}})
	from.produce("plain", []client.Record{{Value: make([]byte, 9999)}}, client.Compress(client.Zstd))
	for topic, start := range map[string]int64{"trimmed": 3, "emptied": client.EndOffset} {
		from.create(topic)
		from.produce(topic, keyed("a=1"))
		from.produce(topic, keyed("b=2", "c=3", "d=4", "e=5"), client.Linger(time.Hour))
		from.Must(from.admin.Truncate(from.Ctx, topic, start))
	}
	from.create("compacted", eager...)
	from.produce("compacted", slices.Concat(keyed("a=1", "b=2", "a=3"), bulk()[:10], keyed("b")))
	from.awaitRemoval("compacted", 13)
	from.create("unused", client.Partitions(2))

	to := newSite(t, 3)
	same(t, "notes", to.restore(from.backUp()), nil)
	for _, node := range to.IDs() {
		same(t, "batches", to.batches(node, "plain"), from.batches(1, "plain"))
	}
	for _, topic := range []string{"plain", "trimmed", "emptied", "compacted", "unused"} {
		same(t, topic, to.read(topic), from.read(topic))
		same(t, topic, to.bounds(topic), from.bounds(topic))
		to.produce(topic, keyed("new=1"))
	}
	same(t, "the first offset after the emptying", to.read("emptied")[0].Offset, 5)
}

func TestAKeyThatIsReplacedDuringTheCopyComesWithItsLaterValue(t *testing.T) {
	t.Parallel()
	from, to := newSite(t, 1), newSite(t, 1)
	from.create("t", eager...)
	from.produce("t", append(bulk(), keyed("key=old")...))
	to.restore(from.backUpDuring(func() {
		// No read for the records that were there at the start goes this far.
		from.produce("t", append([]client.Record{{Key: []byte("between"), Value: make([]byte, 1<<20)}}, keyed("key=new")...))
		from.awaitRemoval("t", int64(len(bulk())))
	}))
	same(t, "records", to.read("t"), from.read("t"))
}

func TestACopyBeginsAgainIfItMissesATombstone(t *testing.T) {
	t.Parallel()
	from, to := newSite(t, 1), newSite(t, 1)
	from.create("t", eager...)
	from.produce("t", append(keyed("key=old"), bulk()...))
	to.restore(from.backUpDuring(func() {
		from.produce("t", keyed("key"))
		from.awaitRemoval("t", int64(len(bulk()))+1)
	}))
	same(t, "records", to.read("t"), from.read("t"))
}

func TestACopyThatIsPassedByTheStartBeginsAgainThere(t *testing.T) {
	t.Parallel()
	from, to := newSite(t, 1), newSite(t, 1)
	from.create("t")
	from.produce("t", append(bulk(), keyed("a=1", "b=2")...))
	from.Must(from.admin.Truncate(from.Ctx, "t", 2))
	notes := to.restore(from.backUpDuring(func() { from.Must(from.admin.Truncate(from.Ctx, "t", int64(len(bulk()))+1)) }))
	same(t, "notes", notes, []string{"the backup lacks the oldest records that retention or a truncation removed while it was taken: 27 offsets of t/0"})
	same(t, "records", to.read("t"), from.read("t"))
	same(t, "bounds", to.bounds("t"), from.bounds("t"))
}

func TestACopyMayTakeLongerThanTheTimeout(t *testing.T) {
	t.Parallel()
	from, to := newSite(t, 1), newSite(t, 1)
	from.create("t")
	from.produce("t", bulk())
	want := from.read("t")
	const timeout = 3 * time.Second
	from.user = from.Client(client.Timeout(timeout))
	to.restore(from.backUpDuring(func() {
		outlasted, cancel := context.WithTimeout(from.Ctx, timeout)
		defer cancel()
		<-outlasted.Done()
	}))
	same(t, "records", to.read("t"), want)
}

func TestBothGoOnInTheMiddleOfALogWhoseLeaderDies(t *testing.T) {
	t.Parallel()
	killLeader := func(s *site) func() {
		return func() {
			partitions, err := s.admin.Partitions(s.Ctx, "t")
			s.Must(err)
			s.PowerCut(partitions[0].Leader)
		}
	}
	from := newSite(t, 3)
	from.create("t", eager...)
	from.produce("t", slices.Concat(keyed("a=1", "b=2"), bulk(), keyed("b")))
	from.awaitRemoval("t", int64(len(bulk()))+2)
	want := from.read("t")
	dir := from.backUpDuring(killLeader(from))

	to := newSite(t, 3)
	to.Must(to.during(func(progress io.Writer) error {
		_, err := restore(to.Ctx, to.user, dir, progress)
		return err
	}, killLeader(to)))
	to.awaitRemoval("t", int64(len(bulk()))+2) // the copy's second leader may still have had that tombstone
	same(t, "records", to.read("t"), want)
}

func TestAnInterruptedRestoreServesNobodyAndCanBeRunAgain(t *testing.T) {
	t.Parallel()
	from, to := newSite(t, 1), newSite(t, 1)
	other := from.backUp()
	from.create("t")
	from.produce("t", bulk())
	dir := from.backUp()

	ctx, interrupt := context.WithCancel(to.Ctx)
	_, err := restore(ctx, to.user, dir, hook(interrupt))
	wantError(t, err, "running it again")
	to.Kill(1)
	to.Start(1)

	health, err := to.admin.Health(to.Ctx)
	to.Must(err)
	wantError(t, errors.New(health.Problems[0]), "run `leat backup restore` again")
	hasty := to.Client(client.Timeout(time.Second))
	refusals := make(chan error)
	go func() { refusals <- hasty.Admin().CreateTopic(to.Ctx, "other") }()
	go func() {
		_, err := hasty.Consumer(to.Ctx, "t", client.FromBeginning())
		refusals <- err
	}()
	go func() {
		producer, err := hasty.Producer(to.Ctx, "t")
		if err == nil {
			err = errors.Join(producer.Send(to.Ctx, client.Record{Value: []byte("intruder")}), producer.Close(to.Ctx))
		}
		refusals <- err
	}()
	for _, err := range []error{<-refusals, <-refusals, <-refusals} {
		nodetest.WantError(t, err, client.ErrUnavailable, "being restored")
	}
	_, err = restore(to.Ctx, to.user, other, io.Discard)
	wantError(t, err, "part of another backup")

	to.restore(dir)
	same(t, "records", to.read("t"), from.read("t"))
	_, err = restore(to.Ctx, to.user, dir, io.Discard)
	wantError(t, err, "not empty")
}

// A failingDisk fails once, after a stall.
type failingDisk struct {
	stall  <-chan struct{}
	failed bool
}

func (d *failingDisk) Write(data []byte) (int, error) {
	if d.failed {
		return len(data), nil
	}
	<-d.stall
	d.failed = true
	return 0, syscall.ENOSPC
}

func TestAWriteThatFailsAfterTheTimeoutIsNotTakenForTheClusters(t *testing.T) {
	t.Parallel()
	from := newSite(t, 1)
	from.create("t")
	from.produce("t", bulk())
	const timeout = 2 * time.Second
	outlasted, cancel := context.WithTimeout(from.Ctx, timeout+time.Second)
	defer cancel()
	_, err := backup.Create(from.Ctx, from.Client(client.Timeout(timeout)), t.TempDir(), &failingDisk{stall: outlasted.Done()})
	nodetest.WantError(t, err, syscall.ENOSPC, "incomplete")
}
