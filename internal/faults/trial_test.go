package faults

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"net"
	"slices"
	"testing"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/batch"
	"github.com/leatstream/leat/internal/history"
	"github.com/leatstream/leat/internal/nodetest"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/storage"
)

const topic = "t"

// A system is a cluster, however it is run. Nodes have IDs from 1.
type system interface {
	IDs() []int
	Addrs() []string
	// Dial connects from where the clients are.
	Dial(ctx context.Context, address string) (net.Conn, error)

	// Start waits for the nodes to serve.
	Start(ids ...int)
	Stop(id int)
	Kill(id int)
	Wipe(id int)
	Replica(id int, log storage.LogID) nodetest.Replica

	AwaitHealthy(ctx context.Context) error
	AwaitController(ctx context.Context, accept func(id int) bool) (int, error)
	AwaitTopic(ctx context.Context, topic string, accept func(*leatv1.DescribeTopicResponse) error) (*leatv1.DescribeTopicResponse, error)
}

// A trial is a topic of three replicas on a system, and the history of its traffic.
type trial struct {
	// Guard's context also ends at the first error that reaches a caller.
	nodetest.Guard
	t       *testing.T
	nodes   system
	random  *rand.Rand
	admin   *client.Admin
	history *history.History
	logs    []*history.Partition
	topicID uint64
	traffic *traffic
}

// startTrial returns once every partition has had records written and read.
func startTrial(t *testing.T, guard nodetest.Guard, nodes system, seed uint64, partitions int) *trial {
	t.Helper()
	ctx, fail := context.WithCancelCause(guard.Ctx)
	guard.Ctx = ctx
	r := &trial{Guard: guard, t: t, nodes: nodes, random: rand.New(rand.NewPCG(seed, 0)), history: history.New()}
	for partition := range partitions {
		r.logs = append(r.logs, r.history.Partition(fmt.Sprintf("%s/%d", topic, partition)))
	}
	r.admin = r.connect().Admin()
	r.Must(r.admin.CreateTopic(ctx, topic, client.Partitions(partitions), client.Replicas(3), client.SegmentSize(64<<10)))
	r.topicID = r.describe().GetTopic().GetId()
	r.traffic = startTraffic(r, fail)
	r.awaitProgress()
	return r
}

func (r *trial) connect(options ...client.Option) *client.Client {
	r.t.Helper()
	c, err := client.Connect(r.Ctx, append([]client.Option{client.Addresses(r.nodes.Addrs()...), client.Dialer(r.nodes.Dial)}, options...)...)
	r.Must(err)
	r.t.Cleanup(func() { r.Must(c.Close()) })
	return c
}

func (r *trial) describe() *leatv1.DescribeTopicResponse {
	r.t.Helper()
	described, err := r.nodes.AwaitTopic(r.Ctx, topic, func(*leatv1.DescribeTopicResponse) error { return nil })
	r.Must(err)
	return described
}

// awaitPartition returns a partition's state once the condition holds for it.
func (r *trial) awaitPartition(index int, what string, holds func(*leatv1.Partition) bool) *leatv1.Partition {
	r.t.Helper()
	described, err := r.nodes.AwaitTopic(r.Ctx, topic, func(described *leatv1.DescribeTopicResponse) error {
		if p := described.GetPartitions()[index]; !holds(p) {
			return fmt.Errorf("waiting until %s, the partition is {%v}", what, p)
		}
		return nil
	})
	r.Must(err)
	return described.GetPartitions()[index]
}

// roles returns a partition's leader and its other replicas.
func (r *trial) roles(partition int) (leader int, followers []int) {
	r.t.Helper()
	p := r.awaitPartition(partition, "it has a leader", func(p *leatv1.Partition) bool { return p.GetLeader() != 0 })
	for _, id := range p.GetReplicas() {
		if id != p.GetLeader() {
			followers = append(followers, int(id))
		}
	}
	return int(p.GetLeader()), followers
}

func inSync(p *leatv1.Partition, id int) bool { return slices.Contains(p.GetInSync(), int32(id)) }

func (r *trial) controller() int {
	r.t.Helper()
	id, err := r.nodes.AwaitController(r.Ctx, func(int) bool { return true })
	r.Must(err)
	return id
}

func (r *trial) awaitHealthy() {
	r.t.Helper()
	r.Must(r.nodes.AwaitHealthy(r.Ctx))
}

// awaitProgress returns once every partition has had a new record acknowledged and read.
func (r *trial) awaitProgress() {
	r.t.Helper()
	r.Until("every partition has had a new record acknowledged and read", r.traffic.progress.demand())
	r.Must(r.history.Err())
}

func (r *trial) replica(id, partition int) nodetest.Replica {
	return r.nodes.Replica(id, storage.LogID{Topic: r.topicID, Partition: int32(partition)})
}

// finish has the checker judge the trial. Every node must be up.
func (r *trial) finish() {
	r.t.Helper()
	r.history.FaultsStopped()
	r.traffic.resumeWriting()
	r.awaitHealthy()
	r.awaitProgress()
	r.traffic.pauseWriting()
	r.awaitHealthy() // or a replica that has just been dropped could lack the last records
	r.reread()
	r.traffic.stop()
	r.Must(context.Cause(r.Ctx))

	for partition, p := range r.describe().GetPartitions() {
		var first []byte
		for i, id := range p.GetReplicas() {
			hash, values := r.readBack(int(id), partition)
			r.logs[partition].Final(int(id), values)
			if i == 0 {
				first = hash
			} else if !bytes.Equal(hash, first) {
				r.t.Errorf("the segments of partition %d differ between nodes %d and %d", partition, p.GetReplicas()[0], id)
			}
		}
	}
	r.Must(r.history.Check())
	r.t.Logf("%+v", r.history.Totals())
}

// reread has a new consumer read all that the topic holds.
func (r *trial) reread() {
	r.t.Helper()
	consumer, err := r.connect().Consumer(r.Ctx, topic, client.FromBeginning(), client.StopAtEnd())
	r.Must(err)
	defer consumer.Close()
	r.Must(r.read(r.Ctx, consumer, func(client.Record) {}))
}

// read shows the checker what a consumer from the beginning is given.
func (r *trial) read(ctx context.Context, consumer *client.Consumer, seen func(client.Record)) error {
	var readers []*history.Reader
	for _, log := range r.logs {
		readers = append(readers, log.Reader(0))
	}
	for record, err := range consumer.Records(ctx) {
		if err != nil {
			return err
		}
		readers[record.Partition].Read(record.Offset, record.Value)
		seen(record)
	}
	return nil
}

// readBack returns a hash of a replica's segments, and the values in them.
func (r *trial) readBack(id, partition int) (hash []byte, values [][]byte) {
	r.t.Helper()
	batches, err := r.replica(id, partition).Batches()
	r.Must(err)
	sum := sha256.New()
	for _, b := range batches {
		sum.Write(b.Batch)
		reader := b.Reader()
		for record := (batch.Record{}); reader.Next(&record); {
			values = append(values, record.Value)
		}
		r.Must(reader.Err())
	}
	return sum.Sum(nil), values
}
