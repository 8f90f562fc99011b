package client_test

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/batch"
	"github.com/leatstream/leat/internal/faultnet"
	"github.com/leatstream/leat/internal/history"
	"github.com/leatstream/leat/internal/nodetest"
	"github.com/leatstream/leat/internal/testcluster"
)

// A trial is one partition on three real nodes, with all that happens to it checked.
type trial struct {
	*nodetest.Cluster
	t *testing.T
	// The witness is a client that no fault touches. Producers are on host.
	witness *client.Client
	host    *faultnet.Host
	// The leader is the first of the replicas.
	replicas []int

	history *history.History
	log     *history.Partition
}

func startTrial(t *testing.T, options ...client.TopicOption) *trial {
	t.Parallel()
	c := nodetest.StartCluster(nodetest.NewGuard(t, 90*time.Second), 1, testcluster.DefaultRoles(3))
	r := &trial{Cluster: c, t: t, witness: c.Client(), host: c.Network.NewHost(), history: history.New()}
	r.log = r.history.Partition(topic)
	r.Must(r.witness.Admin().CreateTopic(r.Ctx, topic, options...))
	r.Must(r.AwaitHealthy(r.Ctx))
	r.replicas = r.partition().Replicas
	return r
}

func (r *trial) partition() client.Partition {
	partitions, err := r.witness.Admin().Partitions(r.Ctx, topic)
	r.Must(err)
	return partitions[0]
}

func (r *trial) await(held <-chan struct{}) {
	select {
	case <-held:
	case <-r.Ctx.Done():
		r.t.Fatal("no write reached the disk")
	}
}

// lead has leadership pass to the first of the replicas, and stay there.
func (r *trial) lead(replicas ...int) {
	r.Must(r.witness.Admin().MovePartition(r.Ctx, topic, 0, replicas...))
	r.Until("the leader has changed", func() bool {
		leader, err := r.witness.Admin().ElectLeader(r.Ctx, topic, 0, false)
		return err == nil && leader == replicas[0]
	})
}

// A writer is a producer that was told only the first leader's address.
type writer struct {
	*client.Producer
	trial   *trial
	source  *history.Producer
	pending []written
}

type written struct {
	record  *history.Record
	receipt client.Receipt
}

// writer returns one that has had a record acknowledged.
func (r *trial) writer(options ...client.Option) *writer {
	c := r.Client(append(options, client.Dialer(r.host.Dial), client.Addresses(r.Addrs()[r.replicas[0]-1]), client.Pool(new(nodetest.PoisonPool)))...)
	p, err := c.Producer(r.Ctx, topic, client.BufferSize(32<<20), client.Compress(client.Snappy))
	r.Must(err)
	w := &writer{Producer: p, trial: r, source: r.log.Producer()}
	w.write(1, 10)
	r.Must(w.settle())
	return w
}

func (w *writer) write(records, size int) {
	for range records {
		record := w.source.Next(size)
		receipt, err := w.Submit(w.trial.Ctx, client.Record{Value: record.Value()})
		w.trial.Must(err)
		w.pending = append(w.pending, written{record, receipt})
	}
}

// settle waits for what has been written, and notes each record's fate.
func (w *writer) settle() error {
	for _, sent := range w.pending {
		if offset, err := sent.receipt.Wait(w.trial.Ctx); err == nil {
			sent.record.Acknowledged(offset)
		} else if !errors.Is(err, client.ErrOutcomeUnknown) {
			sent.record.Refused()
		}
	}
	w.pending = nil
	return w.Flush(w.trial.Ctx)
}

// check has w write once more, reads the whole log, and holds it against every receipt.
func (r *trial) check(w *writer) {
	r.history.FaultsStopped()
	w.write(1, 10)
	r.Must(w.settle())
	consumer, err := r.witness.Consumer(r.Ctx, topic, client.FromBeginning(), client.StopAtEnd())
	r.Must(err)
	reader := r.log.Reader(0)
	var values [][]byte
	for record, err := range consumer.Records(r.Ctx) {
		r.Must(err)
		reader.Read(record.Offset, record.Value)
		values = append(values, record.Value)
	}
	r.log.Final(0, values)
	r.Must(r.history.Check())
}

// ownBatch is the size of a record that shares its batch with no other like it.
const ownBatch = 257 << 10

// P1
func TestAWindowOfLostAcknowledgementsOutlivesTheLeader(t *testing.T) {
	r := startTrial(t, client.Replicas(3))
	w, leader := r.writer(), r.replicas[0]
	r.Network.Block(r.Member(leader).Host, r.host)
	w.write(batch.MaxInFlight+2, ownBatch)
	r.Until("a whole window is committed", func() bool { return r.partition().EndOffset == 1+batch.MaxInFlight })
	r.Kill(leader) // the producer does not even see its connection break
	r.Must(w.settle())
	r.check(w)
}

// P2
func TestBatchesThatReachAFormerLeaderLateAreNotStoredAgain(t *testing.T) {
	r := startTrial(t, client.Replicas(3))
	w := r.writer()
	r.Network.Block(r.host, r.Member(r.replicas[0]).Host)
	w.write(3, ownBatch)
	r.lead(r.replicas[1], r.replicas[0], r.replicas[2])
	w.write(1, 10)
	r.Must(w.settle())

	r.lead(r.replicas...)
	r.Until("the first leader serves again", func() bool { return r.partition().Err == nil })
	w.write(2, ownBatch)
	r.Heal()
	r.Must(w.settle())
	r.check(w)
}

// P1, P2
func TestAPipelineThatWaitsAtALeaderWhichStopsGoesOnInOrder(t *testing.T) {
	r := startTrial(t, client.Replicas(3))
	w := r.writer()
	held, release := r.HoldSyncs(r.replicas[2])
	w.write(4, ownBatch)
	r.await(held)
	r.Stop(r.replicas[0])
	release()
	r.Must(w.settle())
	r.check(w)
}

// P4
func TestAWriteAcrossLeadersEndsAsRefusedOrUnknown(t *testing.T) {
	r := startTrial(t, client.Replicas(2), client.MinInSync(2))
	leader, follower := r.replicas[0], r.replicas[1]
	early, late := r.writer(client.Timeout(3*time.Second)), r.writer(client.Timeout(3*time.Second))
	held, release := r.HoldSyncs(leader)
	early.write(1, 10)
	r.await(held)
	r.Kill(leader)
	release()
	r.Until("the leader is known to be dead", func() bool { return slices.Contains([]int{0, follower}, r.partition().Leader) })
	late.write(1, 10)

	wantError(t, early.settle(), client.ErrOutcomeUnknown)
	err := late.settle()
	if wantError(t, err, client.ErrUnavailable, "sync"); errors.Is(err, client.ErrOutcomeUnknown) {
		t.Fatalf("a write that was only ever refused ended with %q", err)
	}
	r.Start(leader)
	r.check(r.writer())
}

// C5: a wiped node that is started without its peers founds a cluster of its own.
func TestAClientKeepsToItsOwnCluster(t *testing.T) {
	r := startTrial(t)
	r.Kill(1)
	r.Wipe(1)
	r.Member(1).Config.Peers = nil
	r.Start(1)
	for _, c := range []*client.Client{r.witness, r.Client(), r.Client()} {
		if topics, err := c.Admin().Topics(r.Ctx); err != nil || len(topics) != 1 {
			t.Fatalf("got topics %v and error %v", topics, err)
		}
	}
}
