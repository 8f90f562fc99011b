package task

import (
	"context"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

const (
	reportInterval = 200 * time.Millisecond
	reportTimeout  = time.Second
	maxReportBytes = 256 << 10
	// A node with tasks calls the controller after so many intervals without an answer, even
	// with nothing to tell, and stops them after so many: a little longer than its lease.
	quietTicks = 3
	lostTicks  = 30
)

// A reporter tells the controller how the jobs are doing.
type reporter struct {
	*Supervisor
	silentTicks atomic.Int32

	turn     chan struct{} // held through a report
	listener uint64
}

// told is what a listener knows of a job.
type told struct {
	listener uint64
	status   client.TaskStatus
	lines    uint64
	place    string
}

func (r *reporter) touched() { r.silentTicks.Store(0) }

func (r *reporter) run(ctx context.Context) {
	for wire.Pause(ctx, reportInterval) {
		r.report(ctx)
	}
}

// report leaves what it could not tell to the next.
func (r *reporter) report(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, reportTimeout)
	defer cancel()
	select {
	case r.turn <- struct{}{}:
		defer func() { <-r.turn }()
	case <-ctx.Done():
		return
	}
	for r.tell(ctx) {
	}
}

// tell makes at most one call, and reports whether another is due at once.
func (r *reporter) tell(ctx context.Context) (again bool) {
	req := &leatv1.ReportTasksRequest{NodeId: r.cfg.Node.GetId(), Listener: r.listener}
	jobs, telling, bytes := r.allJobs(), map[*job]told{}, 0
	for _, j := range jobs {
		if report, now := j.news(r.listener); report != nil && bytes < maxReportBytes {
			req.Reports, telling[j], bytes = append(req.Reports, report), now, bytes+proto.Size(report)
		}
	}
	if len(jobs) == 0 || len(telling) == 0 && r.silentTicks.Load() < quietTicks {
		return false
	}
	resp, err := r.cfg.Controller.ReportTasks(ctx, req)
	if err != nil {
		return false
	}
	r.touched()
	for j, now := range telling {
		j.told = now
	}
	r.listener = resp.GetListener()
	return r.listener != req.GetListener() || bytes >= maxReportBytes
}

// news returns what a listener has yet to be told, or nil, and what it knows after that.
func (j *job) news(listener uint64) (*leatv1.TaskReport, told) {
	now := told{listener: listener, status: j.status(), place: j.progress.Place()}
	if j.told.listener == listener {
		now.lines = j.told.lines
	}
	lines, s := j.log.after(now.lines), now.status
	if len(lines) > 0 {
		now.lines = lines[len(lines)-1].GetNumber()
	}
	if now == j.told {
		return nil, now
	}
	status := &leatv1.TaskStatus{
		State: leatv1.TaskState(s.State), Error: s.Error, Restarts: s.Restarts,
		RecordsIn: s.In, RecordsOut: s.Out, Skipped: s.Skipped, DeadLettered: s.DeadLettered, Lag: s.Lag,
	}
	if !s.ErrorTime.IsZero() {
		status.ErrorUnixMs = s.ErrorTime.UnixMilli()
	}
	report := &leatv1.TaskReport{Kind: j.GetSpec().GetKind(), Name: j.GetSpec().GetName(), Id: j.GetId(), Generation: j.GetGeneration(), Status: status, Lines: lines}
	if now.place != j.told.place || listener != j.told.listener { // a listener that was replaced took nothing in
		report.Place = []byte(now.place)
	}
	return report, now
}

// watchTouch stops the tasks of a node that hears from no controller while one may lead,
// since that one will have given them to others.
func (s *Supervisor) watchTouch(ctx context.Context) {
	for wire.Pause(ctx, reportInterval) {
		jobs := s.allJobs()
		if len(jobs) == 0 || s.cfg.Leaderless() {
			s.reporter.silentTicks.Store(quietTicks)
		} else if s.reporter.silentTicks.Add(1) == lostTicks {
			s.cfg.Logger.Warn("stopping this node's tasks, as it has lost touch with the controllers")
			for _, j := range jobs {
				j.stop()
			}
		}
	}
}
