package client

import (
	"strings"
	"time"

	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

// A TaskSpec describes work, such as a connector, that a cluster keeps running on one of its nodes.
type TaskSpec struct {
	// Kind says which service runs it. Each kind has its own names.
	Kind, Name string
	// Config is for that service. It may hold secrets, and is never returned.
	Config []byte
	// Description is what people may see of the config. Tasks leaves it out.
	Description string
	// Labels are a few short facts for lists.
	Labels map[string]string
	// Secrets names the secrets that it needs, which must exist.
	Secrets []string
	// Read and Write name the topics that it may use.
	Read, Write []string
	// Needs are the abilities that its node must have.
	Needs []string
	// Node, if set, is the only node that may run it.
	Node int
	// Sticky keeps it on the first node that it is given to.
	Sticky bool
}

// A Task is a TaskSpec, and how it is doing.
type Task struct {
	Spec    TaskSpec
	ID      uint64
	Created time.Time
	// Node is where it runs or last ran, or zero.
	Node int
	// Generation is higher for each assignment to a node, and zero while there is none.
	Generation uint64
	TaskStatus
}

// A TaskStatus is how a task is doing. Its counts begin anew with each assignment.
type TaskStatus struct {
	State TaskState
	// Error is why it waits or has failed, or else its last passing failure.
	Error     string
	ErrorTime time.Time
	Restarts  int64
	// In counts the records that it has taken, and the next three what became of them.
	In, Out, Skipped, DeadLettered int64
	// Lag is how many records it has yet to read.
	Lag int64
}

// A TaskState is what a task is doing.
type TaskState leatv1.TaskState

// A task waits while no node fits it. One that has failed or finished stays so until it is
// updated, or one of its secrets changes.
const (
	TaskWaiting  = TaskState(leatv1.TaskState_TASK_STATE_WAITING)
	TaskStarting = TaskState(leatv1.TaskState_TASK_STATE_STARTING)
	TaskRunning  = TaskState(leatv1.TaskState_TASK_STATE_RUNNING)
	TaskRetrying = TaskState(leatv1.TaskState_TASK_STATE_RETRYING)
	TaskFailed   = TaskState(leatv1.TaskState_TASK_STATE_FAILED)
	TaskFinished = TaskState(leatv1.TaskState_TASK_STATE_FINISHED)
)

func (s TaskState) String() string { return plainName(leatv1.TaskState(s), "TASK_STATE_") }

func (s TaskSpec) toProto() (*leatv1.TaskSpec, error) {
	node, err := narrow("node", s.Node)
	return &leatv1.TaskSpec{
		Kind: s.Kind, Name: s.Name, Config: s.Config, Description: strings.ToValidUTF8(s.Description, "\uFFFD"), Labels: s.Labels,
		Secrets: s.Secrets, Read: s.Read, Write: s.Write, Needs: s.Needs, NodeId: node, Sticky: s.Sticky,
	}, err
}

func taskFromProto(t *leatv1.Task) Task {
	spec, status := t.GetSpec(), t.GetStatus()
	task := Task{
		Spec: TaskSpec{
			Kind: spec.GetKind(), Name: spec.GetName(), Description: spec.GetDescription(), Labels: spec.GetLabels(), Secrets: spec.GetSecrets(),
			Read: spec.GetRead(), Write: spec.GetWrite(), Needs: spec.GetNeeds(), Node: int(spec.GetNodeId()), Sticky: spec.GetSticky(),
		},
		ID: t.GetId(), Created: time.UnixMilli(t.GetCreatedUnixMs()), Node: int(t.GetNodeId()), Generation: t.GetGeneration(),
		TaskStatus: TaskStatus{
			State: TaskState(status.GetState()), Error: status.GetError(), Restarts: status.GetRestarts(), In: status.GetRecordsIn(),
			Out: status.GetRecordsOut(), Skipped: status.GetSkipped(), DeadLettered: status.GetDeadLettered(), Lag: status.GetLag(),
		},
	}
	if status.GetErrorUnixMs() != 0 {
		task.ErrorTime = time.UnixMilli(status.GetErrorUnixMs())
	}
	return task
}
