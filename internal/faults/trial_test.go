package faults

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"slices"
	"testing"
	"time"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/faultnet"
	"github.com/leatstream/leat/internal/history"
	"github.com/leatstream/leat/internal/nodetest"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/storage"
)

// mayStarve is for a trial so long that the machine may keep the cores from it for longer
// than a client's usual timeout, or a member's lease.
var mayStarve = false

// stall is how long such a trial may get nowhere.
const stall = 5 * time.Minute

// A system is a cluster, however it is run. Nodes have IDs from 1.
type system interface {
	IDs() []int
	Addrs() []string
	// Dial connects from where the clients are.
	Dial(ctx context.Context, address string) (net.Conn, error)
	// NewHost is for a client whose connections are to fail.
	NewHost() *faultnet.Host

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
	fail    context.CancelCauseFunc
	t       *testing.T
	nodes   system
	random  *rand.Rand
	admin   *client.Admin
	history *history.History
	logs    []*history.Partition
	topic   string
	topicID uint64
	traffic *traffic
	ledger  ledger
	group   *group   // nil if it has none
	others  []*trial // of the topics beside it
}

// startTrial returns once every partition has had records written and read.
func startTrial(t *testing.T, guard nodetest.Guard, nodes system, seed uint64, partitions int) *trial {
	t.Helper()
	ctx, fail := context.WithCancelCause(guard.Ctx)
	guard.Ctx = ctx
	r := &trial{Guard: guard, fail: fail, t: t, nodes: nodes, random: rand.New(rand.NewPCG(seed, 0))}
	r.admin = r.connect().Admin()
	r.start(topic, partitions)
	return r
}

func (r *trial) start(name string, partitions int) {
	r.t.Helper()
	r.topic, r.history = name, history.New()
	for partition := range partitions {
		r.logs = append(r.logs, r.history.Partition(fmt.Sprintf("%s/%d", name, partition)))
	}
	if name == compacted {
		r.logs[0].Compact()
	}
	r.Must(r.admin.CreateTopic(r.Ctx, name, append(topicOptions[name], client.Partitions(partitions), client.Replicas(3))...))
	r.topicID = r.describe().GetTopic().GetId()
	r.traffic = startTraffic(r)
	r.awaitProgress()
}

func (r *trial) connect(options ...client.Option) *client.Client {
	r.t.Helper()
	c, err := r.tryConnect(r.Ctx, options...)
	r.Must(err)
	r.t.Cleanup(func() { r.Must(c.Close()) })
	return c
}

// tryConnect returns a client that the caller has to close.
func (r *trial) tryConnect(ctx context.Context, options ...client.Option) (*client.Client, error) {
	usual := []client.Option{client.Addresses(r.nodes.Addrs()...), client.Dialer(r.nodes.Dial)}
	if mayStarve {
		usual = append(usual, client.Timeout(stall))
	}
	return client.Connect(ctx, append(usual, options...)...)
}

func (r *trial) describe() *leatv1.DescribeTopicResponse {
	r.t.Helper()
	described, err := r.nodes.AwaitTopic(r.Ctx, r.topic, func(*leatv1.DescribeTopicResponse) error { return nil })
	r.Must(err)
	return described
}

// awaitPartition returns a partition's state once the condition holds for it.
func (r *trial) awaitPartition(index int, what string, holds func(*leatv1.Partition) bool) *leatv1.Partition {
	r.t.Helper()
	described, err := r.nodes.AwaitTopic(r.Ctx, r.topic, func(described *leatv1.DescribeTopicResponse) error {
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
	all := append([]*trial{r}, r.others...)
	var demands []func() bool
	for _, each := range all {
		demands = append(demands, each.traffic.progress.demand())
	}
	for i, each := range all {
		r.Until("every partition of "+each.topic+" has had a new record acknowledged and read", demands[i])
		r.Must(each.history.Err())
	}
}

// offsets returns a partition once its leader has answered.
func (r *trial) offsets(partition int) (p client.Partition) {
	r.t.Helper()
	r.Until("a leader gives its offsets", func() bool {
		partitions, err := r.admin.Partitions(r.Ctx, r.topic)
		r.Must(err)
		p = partitions[partition]
		return p.Err == nil
	})
	return p
}

func (r *trial) replica(id, partition int) nodetest.Replica {
	return r.nodes.Replica(id, storage.LogID{Topic: r.topicID, Partition: int32(partition)})
}
