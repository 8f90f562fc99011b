package task

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"time"

	"github.com/leatstream/leat/client"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

const (
	// stopTime is how long a task has to finish up, and exitTime how much longer it is
	// waited for once its client has been closed.
	stopTime = 5 * time.Second
	exitTime = time.Second
)

// A job is one assignment on its node.
type job struct {
	*leatv1.TaskAssignment
	supervisor *Supervisor
	wanted     context.Context
	stop       context.CancelFunc
	// exited is closed when its work has returned, and previous is that of the same task's last job.
	exited   chan struct{}
	previous <-chan struct{}
	fenced   bool // its predecessors can no longer write

	progress Progress
	log      *log
	logger   *slog.Logger
	told     told // guarded by the reporter's turn
}

func newJob(ctx context.Context, s *Supervisor, assignment *leatv1.TaskAssignment, previous <-chan struct{}) *job {
	j := &job{TaskAssignment: assignment, supervisor: s, exited: make(chan struct{}), previous: previous, log: newLog(s.cfg.Node.GetId(), assignment)}
	j.wanted, j.stop = context.WithCancel(ctx)
	j.logger = j.log.logger()
	j.progress.KeepPlace(string(assignment.GetPlace()))
	return j
}

// live returns once the job is no longer wanted, and has stopped or been given up on.
func (j *job) live(abort context.Context) {
	allowed, cutOff := context.WithCancel(abort)
	defer cutOff()
	go j.work(allowed) // not waited for without a limit, or one stuck task would hold up its node
	<-j.wanted.Done()
	defer time.AfterFunc(stopTime, cutOff).Stop()
	select {
	case <-j.exited:
		return
	case <-allowed.Done():
	}
	select {
	case <-j.exited:
	case <-time.After(exitTime):
		j.logger.Error("it does not stop, and cannot start again on this node until it has")
	}
}

func (j *job) work(allowed context.Context) {
	defer close(j.exited)
	if j.previous != nil {
		<-j.previous // the two would share a state folder
	}
	if j.wanted.Err() != nil {
		return
	}
	j.logger.Info("starting", "node", j.supervisor.cfg.Node.GetId())
	err := Keep(j.wanted, j.logger, &j.progress, func(ctx context.Context) error {
		err := j.attempt(ctx, allowed)
		if IsLasting(err) && ctx.Err() == nil { // logged before the state changes, so whoever sees that finds the line
			j.logger.Error("failed", "error", err)
		}
		return err
	})
	switch status := j.status(); {
	case status.State == client.TaskFailed:
		j.supervisor.cfg.Logger.Warn("a task has failed", "kind", j.GetSpec().GetKind(), "name", j.GetSpec().GetName(), "error", status.Error)
	case status.State == client.TaskFinished:
		j.logger.Info("finished")
	case err != nil && !errors.Is(err, context.Canceled):
		j.logger.Warn("stopped", "error", err)
	default:
		j.logger.Info("stopped")
	}
}

func (j *job) attempt(ctx, allowed context.Context) error {
	cfg, spec := j.supervisor.cfg, j.GetSpec()
	a := &Assignment{
		Name: spec.GetName(), ID: j.GetId(), Config: spec.GetConfig(), Secrets: map[string]string{},
		StateDir: j.supervisor.folder(j.GetId()), Logger: j.logger, Progress: &j.progress,
	}
	for name, value := range j.GetSecrets() {
		a.Secrets[name] = string(value)
	}
	err := os.MkdirAll(a.StateDir, 0o700)
	if err != nil {
		return fmt.Errorf("cannot make its state folder: %w", err)
	}
	if a.Client, err = cfg.Connect(ctx, j.GetToken(), client.AsTask(j.GetId(), j.GetGeneration())); err != nil {
		return err
	}
	defer a.Client.Close()
	defer context.AfterFunc(allowed, func() { _ = a.Client.Close() })()
	if !j.fenced {
		if err := a.Client.AwaitFence(ctx, spec.GetWrite()...); err != nil {
			return err
		}
		j.fenced = true
	}
	// The controller gives a node only the kinds that it has announced.
	return cfg.Kinds[slices.IndexFunc(cfg.Kinds, func(kind Kind) bool { return kind.Name == spec.GetKind() })].Run(ctx, a)
}

func (j *job) status() client.TaskStatus {
	status := j.progress.Status()
	status.Error = clip(j.log.hide(status.Error), maxErrorBytes)
	return status
}
