package nodetest

import (
	"context"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync/atomic"
	"syscall"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/faultnet"
	"github.com/leatstream/leat/internal/node"
	"github.com/leatstream/leat/internal/testcluster"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/storage"
	"github.com/leatstream/leat/storage/simdisk"
)

// A Cluster is several nodes, each with its logs on a simulated disk. The
// controllers' files are real. Nodes are named by ID, from 1, and the methods fail
// the test on any error.
type Cluster struct {
	Guard
	*testcluster.Cluster

	seed     uint64
	machines []machine
}

// A machine is what a Cluster adds to a member.
type machine struct {
	disk         *simdisk.Disk
	releaseSyncs func()
}

// Apart returns the roles of so many nodes that are only SPUs, followed by so many
// that are only controllers.
func Apart(spus, controllers int) [][]leatv1.Role {
	return append(slices.Repeat([][]leatv1.Role{{leatv1.Role_ROLE_SPU}}, spus), slices.Repeat([][]leatv1.Role{{leatv1.Role_ROLE_SC}}, controllers)...)
}

// StartCluster returns a healthy cluster with a node for each set of roles. The seed
// decides what power cuts lose.
func StartCluster(g Guard, seed uint64, roles [][]leatv1.Role, options ...func(*node.Config)) *Cluster {
	g.t.Helper()
	root := g.t.TempDir() // first, so that it is removed after the nodes have stopped
	nodes, err := testcluster.New(g.Ctx, roles)
	g.Must(err)
	g.t.Cleanup(func() { _ = nodes.Close() }) // its disks may be gone
	c := &Cluster{Guard: g, Cluster: nodes, seed: seed, machines: make([]machine, len(roles))}
	logger := slog.New(slog.NewTextHandler(g.t.Output(), nil))
	for i, m := range c.Members {
		m.Config.DataDir = filepath.Join(root, strconv.Itoa(i+1))
		m.Config.Logger, m.Config.Pool = logger.With("at", i+1), new(PoisonPool)
		for _, option := range options {
			option(&m.Config)
		}
		c.Wipe(i + 1)
	}
	c.Start(c.IDs()...)
	c.Must(c.AwaitHealthy(c.Ctx))
	return c
}

// IDs names every node.
func (c *Cluster) IDs() (ids []int) {
	for i := range c.Members {
		ids = append(ids, i+1)
	}
	return ids
}

// Member returns a node, for its config and its host.
func (c *Cluster) Member(id int) *testcluster.Member { return c.Members[id-1] }

// Disk returns a node's disk as its present or next process has it.
func (c *Cluster) Disk(id int) *simdisk.Disk { return c.machines[id-1].disk }

func (c *Cluster) mount(id int, disk *simdisk.Disk) {
	m := &c.machines[id-1]
	if m.releaseSyncs != nil {
		m.releaseSyncs() // they fail, since their process is dead
	}
	*m = machine{disk: disk}
	c.Member(id).Config.FS = disk
}

// Start starts those of the nodes that are stopped, and waits for all that can
// reach a quorum.
func (c *Cluster) Start(ids ...int) {
	c.t.Helper()
	for _, id := range ids {
		c.Member(id).Launch()
	}
	c.Must(c.Cluster.Start(c.Ctx))
}

// Stop stops a node as SIGTERM would.
func (c *Cluster) Stop(id int) {
	c.t.Helper()
	c.Must(c.Member(id).Stop())
}

// Kill stops a node as kill -9 would: what is unsynced stays, but at risk.
func (c *Cluster) Kill(id int) { c.crash((*simdisk.Disk).Kill, id) }

// PowerCut stops nodes at the same moment, and loses some of what they had not synced.
func (c *Cluster) PowerCut(ids ...int) { c.crash((*simdisk.Disk).PowerCut, ids...) }

func (c *Cluster) crash(halt func(*simdisk.Disk) *simdisk.Disk, ids ...int) {
	for _, id := range ids {
		c.Member(id).Host.Kill() // first, so that it tells nobody of its disk's end
	}
	for _, id := range ids {
		c.mount(id, halt(c.Disk(id)))
	}
	for _, id := range ids {
		_ = c.Member(id).Kill() // its disk is gone
	}
}

// Wipe empties a stopped node's data folder.
func (c *Cluster) Wipe(id int) {
	c.t.Helper()
	c.seed++
	c.mount(id, simdisk.New(c.seed))
	c.Must(os.RemoveAll(c.Member(id).Config.DataDir))
}

// HoldSyncs stalls every sync of a node's logs until release is called or the node
// crashes. Held is closed once one is waiting.
func (c *Cluster) HoldSyncs(id int) (held <-chan struct{}, release func()) {
	held, release = c.holdSyncs(c.Disk(id))
	c.machines[id-1].releaseSyncs = release
	return held, release
}

// FailSync fails the next sync of a node's logs, and lets later ones succeed.
func (c *Cluster) FailSync(id int) (failed func() bool) {
	var done atomic.Bool
	c.Disk(id).SetFault(func(op simdisk.Op) error {
		if op.Kind == simdisk.Sync && done.CompareAndSwap(false, true) {
			return syscall.EIO
		}
		return nil
	})
	return done.Load
}

// Replica returns a node's files of a log.
func (c *Cluster) Replica(id int, log storage.LogID) Replica {
	return ReplicaIn(c.Disk(id), c.Member(id).Config.DataDir, log)
}

// Isolate splits a node from every other, and from the clients.
func (c *Cluster) Isolate(id int) { c.Network.Isolate(c.Member(id).Host) }

// Split holds back what two nodes send to each other.
func (c *Cluster) Split(a, b int) { c.Network.Split(c.Member(a).Host, c.Member(b).Host) }

// Block holds back what one node sends to another, and leaves the other direction open.
func (c *Cluster) Block(from, to int) { c.Network.Block(c.Member(from).Host, c.Member(to).Host) }

// Heal ends every split.
func (c *Cluster) Heal() { c.Network.Heal() }

// Dial opens a connection from the clients' host.
func (c *Cluster) Dial(ctx context.Context, address string) (net.Conn, error) {
	return c.Clients.Dial(ctx, address)
}

// NewHost adds a machine to the cluster's network.
func (c *Cluster) NewHost() *faultnet.Host { return c.Network.NewHost() }

// Client returns a new client, which ends with the test.
func (c *Cluster) Client(options ...client.Option) *client.Client {
	c.t.Helper()
	connected, err := c.Connect(c.Ctx, options...)
	c.Must(err)
	c.t.Cleanup(func() { c.Must(connected.Close()) })
	return connected
}
