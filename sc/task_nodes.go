package sc

import (
	"context"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/leatstream/leat/internal/auth"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/sc/link"
	"github.com/leatstream/leat/sc/policy"
	"github.com/leatstream/leat/sc/store"
)

// taskPollTime is how long SyncTasks waits for something to say.
const taskPollTime = 10 * time.Second

// keepAssigning gives tasks to nodes, and forgets the reports of deleted ones.
func (c *Controller) keepAssigning(spell context.Context, reports *board) {
	for change := range c.store.Watch(spell) {
		if !policy.TasksDue(change) {
			continue
		}
		reports.prune(func() map[uint64]bool { return policy.TaskIDs(c.store.View()) })
		if len(policy.TaskIDs(change.View)) > 0 {
			c.persist(spell, "assign tasks", func() error { return c.commit(spell, policy.AssignTasks) })
		}
	}
}

func (p peer) SyncTasks(ctx context.Context, req *leatv1.SyncTasksRequest) (*leatv1.SyncTasksResponse, error) {
	if _, err := p.read(ctx, auth.Peer); err != nil { // a deposed leader's orders could remove a folder in use
		return nil, err
	}
	sp, err := p.leading()
	if err != nil {
		return nil, err
	}
	ctx, release := link.Within(ctx, sp.ctx)
	defer release()
	wait, cancel := context.WithTimeout(ctx, taskPollTime)
	defer cancel()
	for change := range p.store.Watch(wait) {
		if !policy.TasksChanged(change) {
			continue
		}
		if len(policy.Released(change.View, req)) > 0 {
			if err := p.commit(ctx, func(txn *store.Txn) { policy.ReleaseTasks(txn, req) }); err != nil {
				return nil, err
			}
		}
		if orders := policy.TaskOrders(change.View, req); proto.Size(orders) > 0 {
			return orders, nil
		}
	}
	return new(leatv1.SyncTasksResponse), nil
}

func (p peer) ReportTasks(ctx context.Context, req *leatv1.ReportTasksRequest) (*leatv1.ReportTasksResponse, error) {
	if err := auth.Authorize(ctx, auth.Peer, ""); err != nil {
		return nil, err
	}
	sp, err := p.leading() // a read would put a barrier in the log for each report
	if err != nil {
		return nil, err
	}
	board := sp.board
	resp := &leatv1.ReportTasksResponse{Listener: board.listener}
	if req.GetListener() != board.listener {
		return resp, nil
	}
	if slices.ContainsFunc(req.GetReports(), hasPlace) {
		if err := p.commit(ctx, func(txn *store.Txn) { policy.KeepPlaces(txn, req.GetReports()) }); err != nil {
			return nil, err
		}
	}
	for _, report := range req.GetReports() {
		// An end is stored before it is shown, so one that has been seen outlasts a failover.
		if state := report.GetStatus().GetState(); state == leatv1.TaskState_TASK_STATE_FAILED || state == leatv1.TaskState_TASK_STATE_FINISHED {
			board.post(&leatv1.TaskReport{Id: report.GetId(), Lines: report.GetLines()})
			if err := p.commit(ctx, func(txn *store.Txn) { policy.EndTask(txn, report) }); err != nil {
				return nil, err
			}
		}
		if id, _ := policy.TaskID(p.store.View(), report); id == report.GetId() {
			board.post(report)
		}
	}
	return resp, nil
}

func hasPlace(report *leatv1.TaskReport) bool { return len(report.GetPlace()) > 0 }
