package node_test

import (
	"bytes"
	"context"
	"net"
	"slices"
	"strconv"
	"testing"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/nodetest"
	"github.com/leatstream/leat/internal/testcluster"
	"github.com/leatstream/leat/internal/transform/wasm"
	"github.com/leatstream/leat/internal/transform/wasmtest"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

// A moduleCluster is three nodes that share no compiled module, with a topic "t" and a
// module "m" that keeps every record.
type moduleCluster struct {
	*nodetest.Cluster
	t      *testing.T
	client *client.Client
	admin  *client.Admin
	sent   int
}

func startModuleCluster(t *testing.T, partitions int) *moduleCluster {
	c := &moduleCluster{t: t, Cluster: nodetest.StartCluster(nodetest.NewGuard(t, nodetest.Patience), 1, testcluster.DefaultRoles(3))}
	c.restartAll() // or they would share an engine
	c.client = c.Client()
	c.admin = c.client.Admin()
	c.Must(c.admin.CreateTopic(c.Ctx, "t", client.Partitions(partitions)))
	c.Must(c.admin.CreateModule(c.Ctx, "m", wasmtest.KeepAll(), client.Stateless()))
	return c
}

// restartAll leaves no module compiled.
func (c *moduleCluster) restartAll() {
	for _, id := range c.IDs() {
		if c.Member(id).Up() {
			c.Kill(id)
		}
		c.Member(id).Config.Engine = wasm.New(wasm.Limits{})
	}
	c.Start(c.IDs()...)
	c.Must(c.AwaitHealthy(c.Ctx))
}

func (c *moduleCluster) consumer(options ...client.ConsumerOption) *client.Consumer {
	consumer, err := c.client.Consumer(c.Ctx, "t", append(options, client.Transform("m", nil))...)
	c.Must(err)
	return consumer
}

func (c *moduleCluster) leader(partition int) int {
	topic, err := c.AwaitTopic(c.Ctx, "t", func(*leatv1.DescribeTopicResponse) error { return nil })
	c.Must(err)
	return int(topic.GetPartitions()[partition].GetLeader())
}

// wantKept produces to each of the first partitions, and sees the consumer get it all.
func (c *moduleCluster) wantKept(consumer *client.Consumer, partitions int) {
	c.t.Helper()
	var awaited []string
	for partition := range partitions {
		c.sent++
		awaited = append(awaited, strconv.Itoa(c.sent))
		producer, err := c.client.Producer(c.Ctx, "t", client.ToPartition(partition))
		c.Must(err)
		c.Must(producer.Send(c.Ctx, client.Record{Value: []byte(strconv.Itoa(c.sent))}))
		c.Must(producer.Close(c.Ctx))
	}
	for record, err := range consumer.Records(c.Ctx) {
		c.Must(err)
		if awaited = slices.DeleteFunc(awaited, func(value string) bool { return value == string(record.Value) }); len(awaited) == 0 {
			return
		}
	}
	c.t.Fatalf("the consumer ended without %q", awaited)
}

func TestAStreamOutlivesItsModulesName(t *testing.T) {
	t.Parallel()
	c := startModuleCluster(t, 1)
	c.restartAll() // the controller compiled the upload
	consumer := c.consumer()
	c.wantKept(consumer, 1)

	c.Must(c.admin.CreateModule(c.Ctx, "m", wasmtest.DropAll(), client.Replace()))
	for record, err := range c.consumer(client.FromBeginning(), client.StopAtEnd()).Records(c.Ctx) {
		t.Fatalf("a new stream got %q and %v, and not the new module", record.Value, err)
	}
	c.Kill(c.leader(0))
	c.wantKept(consumer, 1)

	c.Must(c.admin.DeleteModule(c.Ctx, "m"))
	_, err := c.client.Consumer(c.Ctx, "t", client.Transform("m", nil))
	nodetest.WantError(t, err, client.ErrModuleNotFound, `"m" does not exist`)
	c.restartAll()
	c.wantKept(consumer, 1)

	c.Must(c.admin.AddPartitions(c.Ctx, "t", 2))
	c.wantKept(consumer, 3)
}

func TestAGroupsMemberKeepsItsModuleThroughARebalance(t *testing.T) {
	t.Parallel()
	c := startModuleCluster(t, 3)
	staying, leaving := c.consumer(client.Group("g"), client.FromBeginning()), c.consumer(client.Group("g"), client.FromBeginning())
	c.Must(c.admin.DeleteModule(c.Ctx, "m"))
	c.Must(leaving.Close())
	c.wantKept(staying, 3)
}

func TestALeaderThatAnswersLateRunsTheSameModule(t *testing.T) {
	t.Parallel()
	for name, change := range map[string]func(context.Context, *client.Admin) error{
		"deleted": func(ctx context.Context, admin *client.Admin) error { return admin.DeleteModule(ctx, "m") },
		"replaced": func(ctx context.Context, admin *client.Admin) error {
			return admin.CreateModule(ctx, "m", wasmtest.DropAll(), client.Replace())
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := startModuleCluster(t, 3)
			release := make(chan struct{})
			late := c.Member(c.leader(0)).Config.Listen
			consumer, err := c.Client(client.Dialer(func(ctx context.Context, address string) (net.Conn, error) {
				conn, err := c.Dial(ctx, address)
				if err != nil || address != late {
					return conn, err
				}
				return holdingConn{conn, release}, nil
			})).Consumer(c.Ctx, "t", client.Transform("m", map[string]string{heldWord: ""}))
			c.Must(err)
			c.Must(change(c.Ctx, c.admin))
			close(release)
			c.wantKept(consumer, 3)
		})
	}
}

const heldWord = "hold this request"

// A holdingConn holds back a write that has heldWord, until it is released.
type holdingConn struct {
	net.Conn
	release <-chan struct{}
}

func (c holdingConn) Write(p []byte) (int, error) {
	if bytes.Contains(p, []byte(heldWord)) {
		<-c.release
	}
	return c.Conn.Write(p)
}
