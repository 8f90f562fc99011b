// Package nodetest runs real nodes on simulated disks and a faulty network, for
// leat's own tests: one in a Rig, or several in a Cluster.
package nodetest

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"sync"
	"testing"

	"google.golang.org/grpc"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/faultnet"
	"github.com/leatstream/leat/internal/node"
	"github.com/leatstream/leat/internal/testcluster"
	"github.com/leatstream/leat/internal/wire"
	"github.com/leatstream/leat/storage/simdisk"
)

// address is what a rig's clients dial. It is not the one that the node knows itself
// by, as behind a container's mapped port.
const address = "mapped.invalid:9003"

// A Rig is a node that a test can stop, crash and start again. Its methods fail
// the test on any error.
type Rig struct {
	Guard
	// Config is for the next start.
	Config node.Config
	// Disk holds the logs. The controller's files are real.
	Disk *simdisk.Disk
	// Network is the host of the rig's clients.
	Network *faultnet.Host
	// Node is nil while stopped.
	Node *node.Node

	mu     sync.Mutex
	target string // where address leads, if anywhere
}

// Start returns a running rig, after each option has had its way with it.
func Start(t testing.TB, options ...func(*Rig)) *Rig {
	t.Helper()
	r := &Rig{Guard: NewGuard(t, Patience), Disk: simdisk.New(1), Network: new(faultnet.Network).NewHost(), Config: node.Config{
		DataDir: t.TempDir(),
		Listen:  "127.0.0.1:0",
		HTTP:    "127.0.0.1:0",
		Logger:  slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn})),
		Pool:    new(PoisonPool),
		Engine:  testcluster.Engine(),
	}}
	for _, option := range options {
		option(r)
	}
	t.Cleanup(r.crash)
	r.Resume()
	return r
}

// Resume starts the stopped node. It gets new ports, which clients follow.
func (r *Rig) Resume() {
	r.t.Helper()
	r.Must(r.TryResume())
}

// TryResume is Resume for a start that may fail.
func (r *Rig) TryResume() (err error) {
	r.Config.FS = r.Disk
	if r.Node, err = node.Start(r.Ctx, r.Config); err == nil {
		r.point(r.Node.Addr())
	}
	return err
}

// Stop stops the node cleanly.
func (r *Rig) Stop() {
	r.t.Helper()
	r.point("")
	r.Must(r.Node.Close())
	r.Node = nil
}

// Kill stops the node as kill -9 would: what is unsynced stays, but at risk.
func (r *Rig) Kill() {
	r.Disk = r.Disk.Kill()
	r.crash()
}

// PowerCut stops the node, and loses some of what it had not synced.
func (r *Rig) PowerCut() {
	r.Disk = r.Disk.PowerCut()
	r.crash()
}

func (r *Rig) crash() {
	r.point("")
	if r.Node != nil {
		_ = r.Node.Close() // its disk may be gone
		r.Node = nil
	}
}

func (r *Rig) point(target string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.target = target
	r.Network.Cut()
}

func (r *Rig) dial(ctx context.Context, dialled string) (net.Conn, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if dialled != address || r.target == "" {
		return nil, errors.New("nothing listens there")
	}
	return r.Network.Dial(ctx, r.target)
}

// Client returns a new client, which reaches the node through Network.
func (r *Rig) Client(options ...client.Option) *client.Client {
	r.t.Helper()
	c, err := client.Connect(r.Ctx, append(options, client.Addresses(address), client.Dialer(r.dial))...)
	r.Must(err)
	r.t.Cleanup(func() { r.Must(c.Close()) })
	return c
}

// Conn returns a connection for calling the gRPC API directly.
func (r *Rig) Conn() *grpc.ClientConn {
	r.t.Helper()
	conn, err := wire.Dial(address, r.dial, new(PoisonPool), grpc.WithDefaultCallOptions(grpc.WaitForReady(true)))
	r.Must(err)
	r.t.Cleanup(func() { r.Must(conn.Close()) })
	return conn
}

// A PoisonPool overwrites each buffer that it gets back, so that any later use shows.
type PoisonPool struct{ wire.Pool }

// Put implements mem.BufferPool.
func (p *PoisonPool) Put(buf *[]byte) {
	if whole := (*buf)[:cap(*buf)]; len(whole) > 0 {
		whole[0] = 0xdb
		for done := 1; done < len(whole); done *= 2 {
			copy(whole[done:], whole[:done])
		}
	}
	p.Pool.Put(buf)
}
