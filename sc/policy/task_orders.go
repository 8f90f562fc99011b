package policy

import (
	"slices"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/leatstream/leat/internal/auth"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	scv1 "github.com/leatstream/leat/sc/proto/leat/sc/v1"
	"github.com/leatstream/leat/sc/store"
)

const (
	// maxOrderBytes is about how much one answer to a node holds.
	maxOrderBytes = 1 << 20
	maxPlaceBytes = 8 << 10
)

// TaskOrders returns what a node has to do to hold just the tasks that are its own. Nothing
// else gives out configs, secrets or tasks' tokens.
func TaskOrders(r store.Reader, req *leatv1.SyncTasksRequest) *leatv1.SyncTasksResponse {
	orders := &leatv1.SyncTasksResponse{Stop: slices.Clone(req.GetHeld()), Remove: slices.Clone(req.GetFolders())}
	p, bytes := newPlanner(r), 0
	for _, task := range tasks.List(r, "") {
		if task.GetHome() != req.GetNodeId() {
			continue
		}
		orders.Remove = slices.DeleteFunc(orders.Remove, func(id uint64) bool { return id == task.GetId() })
		switch a := task.GetAssignment(); {
		case !isHeldBy(task, req) || a.GetStopping():
		case slices.Contains(req.GetHeld(), a.GetGeneration()): // even one that has ended, for its log
			orders.Stop = slices.DeleteFunc(orders.Stop, func(generation uint64) bool { return generation == a.GetGeneration() })
		case isLive(task) && a.GetVersion() == p.version(task) && !slices.Contains(req.GetStopping(), a.GetGeneration()) && bytes < maxOrderBytes:
			start := assignmentOf(r, task, p.specs[taskName(task)])
			orders.Start, bytes = append(orders.Start, start), bytes+proto.Size(start)
		}
	}
	return orders
}

func isHeldBy(task *scv1.Task, req *leatv1.SyncTasksRequest) bool {
	return task.GetAssignment() != nil && task.GetHome() == req.GetNodeId() && task.GetAssignment().GetIncarnation() == req.GetIncarnation()
}

func assignmentOf(r store.Reader, task *scv1.Task, spec *leatv1.TaskSpec) *leatv1.TaskAssignment {
	texts, _ := taskTexts.Get(r, taskName(task))
	spec.Config = texts.GetConfig()
	a := &leatv1.TaskAssignment{Id: task.GetId(), Generation: task.GetAssignment().GetGeneration(), Spec: spec, Secrets: map[string][]byte{}, Token: tokenOf(task)}
	place, _ := taskPlaces.Get(r, taskName(task))
	a.Place = place.GetValue()
	for _, name := range spec.GetSecrets() {
		value, _ := secretValues.Get(r, name)
		a.Secrets[name] = value.GetValue()
	}
	return a
}

func tokenOf(task *scv1.Task) string {
	return auth.DeriveToken(task.GetKey(), task.GetAssignment().GetGeneration())
}

// TaskTokens returns the tokens of the assignments that are live, with their hashes.
func TaskTokens(r store.Reader) (all []*leatv1.Token) {
	for _, task := range tasks.List(r, "") {
		if a := task.GetAssignment(); isLive(task) {
			all = append(all, &leatv1.Token{
				Name: taskName(task), Sha256: auth.HashToken(tokenOf(task)), OfTask: true, Rights: &leatv1.Rights{Read: a.GetRead(), Write: a.GetWrite()},
			})
		}
	}
	return all
}

// ReleaseTasks ends the assignments that a node was asked to stop, and no longer has.
func ReleaseTasks(txn *store.Txn, req *leatv1.SyncTasksRequest) {
	released := Released(txn, req)
	for _, task := range released {
		task.Assignment = nil
		tasks.Put(txn, taskName(task), task)
	}
	if len(released) > 0 {
		tokensVersion.add(txn, 1)
	}
}

// Released returns the tasks that ReleaseTasks would change.
func Released(r store.Reader, req *leatv1.SyncTasksRequest) []*scv1.Task {
	released := slices.DeleteFunc(tasks.List(r, ""), func(task *scv1.Task) bool {
		a := task.GetAssignment()
		return !isHeldBy(task, req) || !a.GetStopping() ||
			slices.Contains(req.GetHeld(), a.GetGeneration()) || slices.Contains(req.GetStopping(), a.GetGeneration())
	})
	return released[:min(len(released), tasksPerTxn)]
}

// reporting returns the task that a report is about, if that is from its live assignment.
func reporting(r store.Reader, report *leatv1.TaskReport) (_ *scv1.Task, live bool) {
	task, _ := tasks.Get(r, taskName(report))
	return task, isLive(task) && task.GetAssignment().GetGeneration() == report.GetGeneration()
}

// KeepPlaces stores the places that live assignments report.
func KeepPlaces(txn *store.Txn, reports []*leatv1.TaskReport) {
	for _, report := range reports {
		place := report.GetPlace()
		if task, live := reporting(txn, report); live && len(place) > 0 && len(place) <= maxPlaceBytes {
			taskPlaces.Put(txn, taskName(task), wrapperspb.Bytes(place))
		}
	}
}

// EndTask records that a task's live assignment has failed for good, or finished.
func EndTask(txn *store.Txn, report *leatv1.TaskReport) {
	task, live := reporting(txn, report)
	if !live {
		return
	}
	task.Assignment.Stopping = false // it is kept, for its status
	task.Ending = &scv1.Ending{Version: task.GetAssignment().GetVersion()}
	if status := report.GetStatus(); status.GetState() == leatv1.TaskState_TASK_STATE_FAILED {
		task.Ending.Failed, task.Ending.Error, task.Ending.UnixMs = true, status.GetError(), status.GetErrorUnixMs()
	}
	tasks.Put(txn, taskName(task), task)
	tokensVersion.add(txn, 1)
}

// generations returns nil if no task has ever been assigned.
func generations(r store.Reader) *leatv1.Generations {
	all := &leatv1.Generations{Latest: taskGenerations.get(r)}
	if all.GetLatest() == 0 {
		return nil
	}
	for _, task := range tasks.List(r, "") {
		if isLive(task) {
			all.Live = append(all.Live, task.GetAssignment().GetGeneration())
		}
	}
	slices.Sort(all.Live)
	return all
}
