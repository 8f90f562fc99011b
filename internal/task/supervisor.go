package task

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

// syncTimeout is longer than the controller holds an answer back.
const syncTimeout = 15 * time.Second

// Config is what a supervisor needs from its node.
type Config struct {
	Node       *leatv1.Node // as registered
	Kinds      []Kind
	Controller leatv1.PeerClient
	// Leaderless reports whether it is certain that no controller leads.
	Leaderless func() bool
	// Connect returns a client that has a token's rights, and none of the node's.
	Connect func(ctx context.Context, token string, options ...client.Option) (*client.Client, error)
	// Dir holds the tasks' state folders.
	Dir    string
	Logger *slog.Logger
}

// A Supervisor runs the tasks that the controller gives to one node.
type Supervisor struct {
	cfg      Config
	reporter reporter
	workers  sync.WaitGroup

	mu   sync.Mutex
	jobs map[uint64]*job // by generation
	// exits has, by task ID, the exited of its latest job.
	exits map[uint64]<-chan struct{}
	// interrupt ends the question to the controller, which a change has outdated.
	interrupt context.CancelFunc
}

// NewSupervisor returns one that does nothing before Run.
func NewSupervisor(cfg Config) *Supervisor {
	s := &Supervisor{cfg: cfg, jobs: map[uint64]*job{}, exits: map[uint64]<-chan struct{}{}}
	s.reporter = reporter{Supervisor: s, turn: make(chan struct{}, 1)}
	return s
}

// Run returns once ctx has ended and the tasks have stopped. They have a few seconds for
// that, unless abort ends too.
func (s *Supervisor) Run(ctx, abort context.Context) {
	defer s.workers.Wait()
	s.workers.Go(func() { s.reporter.run(ctx) })
	s.workers.Go(func() { s.watchTouch(ctx) })
	for backoff := (wire.Backoff{}); ctx.Err() == nil; {
		if err := s.sync(ctx, abort); err == nil {
			backoff.Reset()
		} else {
			s.cfg.Logger.Debug("asking the controller for tasks again", "error", err)
			backoff.Wait(ctx)
		}
	}
}

// sync tells the controller what the node has, and does as it answers.
func (s *Supervisor) sync(ctx, abort context.Context) error {
	call, cancel := context.WithTimeout(ctx, syncTimeout)
	defer cancel()
	orders, err := s.cfg.Controller.SyncTasks(call, s.holdings(cancel))
	if err != nil {
		return err
	}
	s.reporter.touched()
	s.mu.Lock()
	for _, generation := range orders.GetStop() {
		if j := s.jobs[generation]; j != nil {
			j.stop()
		}
	}
	for _, assignment := range orders.GetStart() {
		s.startLocked(ctx, abort, assignment)
	}
	for _, id := range orders.GetRemove() {
		delete(s.exits, id)
	}
	s.mu.Unlock()
	return s.removeFolders(orders.GetRemove())
}

func (s *Supervisor) holdings(interrupt context.CancelFunc) *leatv1.SyncTasksRequest {
	s.mu.Lock()
	defer s.mu.Unlock()
	req := &leatv1.SyncTasksRequest{NodeId: s.cfg.Node.GetId(), Incarnation: s.cfg.Node.GetIncarnation(), Folders: s.folders()}
	s.interrupt = interrupt
	for generation, j := range s.jobs {
		req.Folders = slices.DeleteFunc(req.Folders, func(id uint64) bool { return id == j.GetId() }) // it is in use
		if j.wanted.Err() == nil {
			req.Held = append(req.Held, generation)
		} else {
			req.Stopping = append(req.Stopping, generation)
		}
	}
	return req
}

func (s *Supervisor) startLocked(ctx, abort context.Context, assignment *leatv1.TaskAssignment) {
	j := newJob(ctx, s, assignment, s.exits[assignment.GetId()])
	s.jobs[j.GetGeneration()], s.exits[j.GetId()] = j, j.exited
	s.workers.Go(func() {
		j.live(abort)
		s.reporter.report(abort) // its last lines go before a successor's first
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.jobs, j.GetGeneration())
		s.interrupt()
	})
}

func (s *Supervisor) allJobs() []*job {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Values(s.jobs))
}

// Tasks returns the kind, name and status of each task that the node holds.
func (s *Supervisor) Tasks() []client.Task {
	latest := map[string]client.Task{}
	for _, j := range s.allJobs() {
		spec := client.TaskSpec{Kind: j.GetSpec().GetKind(), Name: j.GetSpec().GetName()}
		if name := wire.TaskName(spec.Kind, spec.Name); j.GetGeneration() > latest[name].Generation {
			latest[name] = client.Task{Spec: spec, Generation: j.GetGeneration(), TaskStatus: j.status()}
		}
	}
	return slices.Collect(maps.Values(latest))
}
