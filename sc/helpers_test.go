package sc_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/goleak"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/testing/protocmp"

	"github.com/leatstream/leat/internal/auth"
	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/sc"
	"github.com/leatstream/leat/sc/link"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const wasmMagic = "\x00asm"

// A cluster is a controller on real files, called by someone with every right.
type cluster struct {
	*sc.Controller
	t        testing.TB
	ctx      context.Context
	cfg      sc.Config
	machines *machines
}

func config(t testing.TB) sc.Config {
	return sc.Config{
		Beacon: link.NewBeacon(&leatv1.Introduction{ClusterId: "c", Node: newNode(1, 1)}, slog.Default()),
		Dir:    filepath.Join(t.TempDir(), "sc"), Found: true,
		InspectModule: func(_ context.Context, wasm []byte) (string, error) {
			if !bytes.HasPrefix(wasm, []byte(wasmMagic)) {
				return "", wire.InvalidModule.Errorf("not WebAssembly")
			}
			return "filter", nil
		},
	}
}

// start opens a controller and registers SPUs 1 to spus.
func start(t testing.TB, cfg sc.Config, spus int32) *cluster {
	c := &cluster{t: t, ctx: auth.WithPrincipal(t.Context(), auth.Anyone()), cfg: cfg, machines: &machines{t: t}}
	c.cfg.Ear = link.Ear{Self: cfg.Beacon, Dialer: c.machines.dial, Pool: new(wire.Pool)}
	c.open()
	t.Cleanup(func() { must(t, c.Close()) })
	for id := range spus {
		c.machines.run(newNode(id+1, 1))
		must(t, c.register(id+1, 1))
	}
	return c
}

func (c *cluster) open() {
	c.t.Helper()
	var err error
	c.Controller, err = sc.Open(c.ctx, c.cfg)
	must(c.t, err)
	c.cfg.Found = false
}

func (c *cluster) restart() {
	c.t.Helper()
	must(c.t, c.Close())
	c.open()
}

func (c *cluster) register(id int32, incarnation int64) error {
	_, err := c.Peer().Register(c.ctx, &leatv1.RegisterRequest{ClusterId: "c", Node: newNode(id, incarnation)})
	return err
}

func (c *cluster) createTopic(name string, partitions int32) *leatv1.Topic {
	c.t.Helper()
	resp, err := c.Admin().CreateTopic(c.ctx,
		&leatv1.CreateTopicRequest{RequestId: rand.Text(), Name: name, Config: &leatv1.TopicConfig{Partitions: partitions}})
	must(c.t, err)
	return resp.GetTopic()
}

func (c *cluster) deleteTopic(name string) {
	c.t.Helper()
	_, err := c.Admin().DeleteTopic(c.ctx, &leatv1.DeleteTopicRequest{Name: name})
	must(c.t, err)
}

func (c *cluster) describe(name string) *leatv1.DescribeTopicResponse {
	c.t.Helper()
	resp, err := c.Admin().DescribeTopic(c.ctx, &leatv1.DescribeTopicRequest{Name: name})
	must(c.t, err)
	return resp
}

// A watch is the server's end of a WatchAssignments stream.
type watch struct {
	grpc.ServerStream
	ctx     context.Context
	updates chan *leatv1.WatchAssignmentsResponse
	reached uint64
	// end cancels the call, and returns what its handler returned.
	end func() error
}

func (c *cluster) watch(node int32) *watch {
	ctx, cancel := context.WithCancel(c.ctx)
	w := &watch{ctx: ctx, updates: make(chan *leatv1.WatchAssignmentsResponse)}
	var handler errgroup.Group
	service := c.Peer()
	handler.Go(func() error {
		defer close(w.updates)
		return service.WatchAssignments(&leatv1.WatchAssignmentsRequest{NodeId: node}, w)
	})
	w.end = func() error {
		cancel()
		return handler.Wait()
	}
	c.t.Cleanup(func() { _ = w.end() })
	return w
}

func (w *watch) Context() context.Context { return w.ctx }

func (w *watch) Send(update *leatv1.WatchAssignmentsResponse) error {
	select {
	case w.updates <- update:
		return nil
	case <-w.ctx.Done():
		return w.ctx.Err()
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantReason(t testing.TB, err error, reason wire.Reason) {
	t.Helper()
	if !errors.Is(err, reason) {
		t.Fatalf("got error %v, want one of reason %q", err, reason)
	}
}

func equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, protocmp.Transform()); diff != "" {
		t.Fatalf("(-want +got):\n%s", diff)
	}
}
