package feed_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/agent/deploy"
	"github.com/leatstream/leat/internal/agent/feed"
	"github.com/leatstream/leat/internal/agent/spec"
	"github.com/leatstream/leat/internal/agent/state"
	"github.com/leatstream/leat/internal/node"
	"github.com/leatstream/leat/internal/nodetest"
	"github.com/leatstream/leat/internal/service"
	"github.com/leatstream/leat/internal/task"
	"github.com/leatstream/leat/internal/testcluster"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

// A rig is a cluster that runs feeds. Its type is "u", whose lane "l" is fed from the topic "in".
type rig struct {
	*nodetest.Cluster
	t     testing.TB
	user  *client.Client
	admin *client.Admin
	// held keeps feeds from starting.
	held atomic.Bool
}

func startRig(t testing.TB, nodes int) *rig { return startRigOf(t, testcluster.DefaultRoles(nodes)) }

func startRigOf(t testing.TB, roles [][]leatv1.Role) *rig {
	r := &rig{t: t}
	r.Cluster = nodetest.StartCluster(nodetest.NewGuard(t, nodetest.Patience), 1, roles, func(cfg *node.Config) {
		cfg.Services = append(cfg.Services, func(host *service.Host) error {
			host.RunTasks(task.Kind{Name: deploy.FeedKind, Run: r.run})
			return nil
		})
	})
	r.user = r.Client()
	r.admin = r.user.Admin()
	return r
}

func (r *rig) run(ctx context.Context, a *task.Assignment) error {
	if r.held.Load() {
		<-ctx.Done()
		return nil
	}
	return feed.Run(ctx, a)
}

func (r *rig) restart(held bool) {
	r.Stop(1)
	r.held.Store(held)
	r.Start(1)
}

func typeText(pattern, lane string) []byte {
	return fmt.Appendf(nil, "name: u\nnode: %s\nlanes:\n  l: %s\n", pattern, lane)
}

func (r *rig) create(pattern, lane string) {
	r.t.Helper()
	types, err := spec.Parse(typeText(pattern, lane))
	r.Must(err)
	r.Must(deploy.Create(r.Ctx, r.admin, types))
}

// record reads KEY=VALUE, =VALUE for one with no key, or KEY for a tombstone.
func record(text string) (r client.Record) {
	key, value, hasValue := strings.Cut(text, "=")
	if key != "" {
		r.Key = []byte(key)
	}
	if hasValue {
		r.Value = append([]byte{}, value...)
	}
	return r
}

func show(r client.Record) string {
	if r.Value == nil {
		return string(r.Key)
	}
	return fmt.Sprintf("%s=%s", r.Key, r.Value)
}

func (r *rig) produceTo(topic string, records ...string) {
	r.t.Helper()
	p, err := r.user.Producer(r.Ctx, topic)
	r.Must(err)
	for _, text := range records {
		r.Must(p.Send(r.Ctx, record(text)))
	}
	r.Must(p.Close(r.Ctx))
}

func (r *rig) produce(records ...string) {
	r.t.Helper()
	r.produceTo("in", records...)
}

// read returns a topic's records but for feeds' notes.
func (r *rig) read(topic string) (records []string) {
	r.t.Helper()
	consumer, err := r.user.Consumer(r.Ctx, topic, client.FromBeginning(), client.StopAtEnd())
	r.Must(err)
	defer consumer.Close()
	for record, err := range consumer.Records(r.Ctx) {
		if errors.Is(err, client.ErrOvertaken) {
			return r.read(topic)
		}
		r.Must(err)
		if !strings.HasPrefix(string(record.Key), state.NotePrefix) {
			records = append(records, show(record))
		}
	}
	return records
}

func (r *rig) awaitWrites(count int) (writes []string) {
	r.t.Helper()
	r.Until(fmt.Sprint("there are ", count, " writes"), func() bool { writes = r.read("agent.u"); return len(writes) >= count })
	return writes
}

// wantWrites checks all that the feed has ever written.
func (r *rig) wantWrites(want ...string) {
	r.t.Helper()
	if got := r.awaitWrites(len(want)); !slices.Equal(got, want) {
		r.t.Fatalf("the feed wrote %q, want %q", got, want)
	}
}

func (r *rig) await(what string, wanted func(client.Task) bool) (found client.Task) {
	r.t.Helper()
	r.Until("the feed "+what, func() bool {
		var err error
		found, err = r.admin.Task(r.Ctx, deploy.FeedKind, "u.l")
		r.Must(err)
		return wanted(found)
	})
	return found
}

func (r *rig) awaitRunning(errorPart string) client.Task {
	r.t.Helper()
	return r.await("runs "+errorPart, func(t client.Task) bool { return t.State == client.TaskRunning && strings.Contains(t.Error, errorPart) })
}
