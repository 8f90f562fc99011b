package policy

import (
	"cmp"

	"google.golang.org/protobuf/proto"

	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	scv1 "github.com/leatstream/leat/sc/proto/leat/sc/v1"
	"github.com/leatstream/leat/sc/store"
)

// Reported returns what a task's node last said of an assignment, or nil.
type Reported func(id, generation uint64) *leatv1.TaskStatus

// Tasks describes the tasks of a kind, or of all kinds, without their descriptions.
func Tasks(r store.Reader, kind string, reported Reported) (all []*leatv1.Task) {
	p := newPlanner(r)
	for _, task := range tasks.List(r, "") {
		if kind == "" || kind == task.GetKind() {
			all = append(all, p.describe(task, reported))
		}
	}
	return all
}

// DescribeTask describes one task.
func DescribeTask(r store.Reader, ref TaskRef, reported Reported) (*leatv1.Task, error) {
	task, err := findTask(r, ref)
	if err != nil {
		return nil, err
	}
	texts, _ := taskTexts.Get(r, taskName(task))
	described := newPlanner(r).describe(task, reported)
	described.Spec.Description = texts.GetDescription()
	return described, nil
}

// describe tells nothing of an assignment that an update has outdated.
func (p *planner) describe(task *scv1.Task, reported Reported) *leatv1.Task {
	status := &leatv1.TaskStatus{State: leatv1.TaskState_TASK_STATE_STARTING}
	described := &leatv1.Task{Spec: p.specs[taskName(task)], Id: task.GetId(), CreatedUnixMs: task.GetCreatedUnixMs(), NodeId: max(task.GetHome(), 0), Status: status}
	a := task.GetAssignment()
	if max(a.GetVersion(), task.GetEnding().GetVersion()) != p.version(task) { // a restored ending has no assignment
		if _, obstacle := p.choose(task); obstacle != "" {
			status.State, status.Error = leatv1.TaskState_TASK_STATE_WAITING, obstacle
		}
		return described
	}
	status = proto.CloneOf(cmp.Or(reported(task.GetId(), a.GetGeneration()), status))
	described.Generation, described.Status = a.GetGeneration(), status
	if ending := task.GetEnding(); ending.GetFailed() {
		status.State, status.Error, status.ErrorUnixMs = leatv1.TaskState_TASK_STATE_FAILED, ending.GetError(), ending.GetUnixMs()
	} else if ending != nil {
		status.State = leatv1.TaskState_TASK_STATE_FINISHED
	}
	return described
}

// TaskIDs returns the set of all tasks' IDs.
func TaskIDs(r store.Reader) map[uint64]bool {
	ids := map[uint64]bool{}
	for _, task := range tasks.List(r, "") {
		ids[task.GetId()] = true
	}
	return ids
}
