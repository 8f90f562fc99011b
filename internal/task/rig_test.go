package task_test

import (
	"context"
	"errors"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/node"
	"github.com/leatstream/leat/internal/nodetest"
	"github.com/leatstream/leat/internal/service"
	"github.com/leatstream/leat/internal/task"
	"github.com/leatstream/leat/internal/testcluster"
)

const kind = "puppet"

// A rig is a cluster whose tasks do nothing but what the test does in their name.
type rig struct {
	*nodetest.Cluster
	t     *testing.T
	user  *client.Client
	admin *client.Admin

	mu   sync.Mutex
	runs []*run
}

// A run is one attempt at a task.
type run struct {
	*task.Assignment
	node int
	ctx  context.Context
	// do has the attempt end with what a function returns.
	do chan func() error
	// parting is what it does once it is told to stop.
	parting chan func()
}

// startRig gives node N the ability "folder N".
func startRig(t *testing.T, nodes int) *rig {
	t.Parallel()
	r := &rig{t: t}
	r.begin(nodes)
	return r
}

func (r *rig) begin(nodes int) {
	r.Cluster = nodetest.StartCluster(nodetest.NewGuard(r.t, nodetest.Patience), 1, testcluster.DefaultRoles(nodes), r.equip)
	r.user = r.Client()
	r.admin = r.user.Admin()
}

func (r *rig) equip(cfg *node.Config) {
	id := int(cfg.ID)
	cfg.Services = append(cfg.Services, func(host *service.Host) error {
		host.RunTasks(task.Kind{Name: kind, Abilities: []string{"folder " + strconv.Itoa(id)}, Run: func(ctx context.Context, a *task.Assignment) error {
			return r.play(&run{Assignment: a, node: id, ctx: ctx, do: make(chan func() error, 1), parting: make(chan func(), 1)})
		}})
		return nil
	})
}

func (r *rig) play(one *run) error {
	one.Logger.Info("playing " + string(one.Config))
	one.Progress.Running()
	r.mu.Lock()
	r.runs = append(r.runs, one)
	r.mu.Unlock()
	select {
	case end := <-one.do:
		return end()
	case <-one.ctx.Done():
	}
	if len(one.parting) > 0 {
		(<-one.parting)()
	}
	return nil
}

// next returns the oldest run of a task that it has not returned before.
func (r *rig) next(name string) (found *run) {
	r.t.Helper()
	r.Until(name+" runs", func() bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		i := slices.IndexFunc(r.runs, func(one *run) bool { return one.Name == name })
		if i >= 0 {
			found = r.runs[i]
			r.runs = slices.Delete(r.runs, i, i+1)
		}
		return i >= 0
	})
	return found
}

func (r *rig) wantNoMoreRuns() {
	r.t.Helper()
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, one := range r.runs {
		r.t.Errorf("%s has run again, on node %d", one.Name, one.node)
	}
}

func (r *rig) create(spec client.TaskSpec) *run {
	r.t.Helper()
	spec.Kind = kind
	r.Must(r.admin.CreateTask(r.Ctx, spec))
	return r.next(spec.Name)
}

func (r *rig) await(name string, state client.TaskState, errorPart string) (found client.Task) {
	r.t.Helper()
	r.Until(name+" is "+state.String()+" "+errorPart, func() bool {
		var err error
		found, err = r.admin.Task(r.Ctx, kind, name)
		r.Must(err)
		return found.State == state && strings.Contains(found.Error, errorPart)
	})
	return found
}

func (r *rig) awaitLog(name, part string) (log string) {
	r.t.Helper()
	r.Until(name+" has logged "+part, func() bool {
		log = ""
		for line, err := range r.admin.TaskLog(r.Ctx, kind, name, false) {
			r.Must(err)
			log += line.Text + "\n"
		}
		return strings.Contains(log, part)
	})
	return log
}

func (r *rig) awaitStop(one *run) {
	r.t.Helper()
	r.Until(one.Name+" is told to stop", func() bool { return one.ctx.Err() != nil })
}

func (r *rig) awaitRemoval(dir string) {
	r.t.Helper()
	r.Until(dir+" is removed", func() bool {
		_, err := os.Stat(dir)
		return errors.Is(err, os.ErrNotExist)
	})
}

func (r *rig) controller() int {
	r.t.Helper()
	id, err := r.AwaitController(r.Ctx, r.Reachable)
	r.Must(err)
	return id
}

// write stores one record, with a producer of its own.
func write(ctx context.Context, c *client.Client, topic string, partition int) error {
	p, err := c.Producer(ctx, topic, client.ToPartition(partition))
	if err != nil {
		return err
	}
	return errors.Join(p.Send(ctx, client.Record{Value: []byte("v")}), p.Close(ctx))
}

func wantError(t *testing.T, what string, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}
