package client

import (
	"context"
	"crypto/rand"
	"iter"
	"time"

	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

// CreateTask stores a task, which starts soon after, or returns ErrTaskExists or ErrSecretNotFound.
func (a *Admin) CreateTask(ctx context.Context, spec TaskSpec) error {
	encoded, err := spec.toProto()
	if err == nil {
		_, err = command(ctx, a.client, leatv1.AdminClient.CreateTask, &leatv1.CreateTaskRequest{RequestId: rand.Text(), Spec: encoded})
	}
	return err
}

// UpdateTask replaces a task's spec and restarts it, even with the same spec. The task
// keeps its stored positions and its state folder.
func (a *Admin) UpdateTask(ctx context.Context, spec TaskSpec) error {
	encoded, err := spec.toProto()
	if err == nil {
		_, err = command(ctx, a.client, leatv1.AdminClient.UpdateTask, &leatv1.UpdateTaskRequest{RequestId: rand.Text(), Spec: encoded})
	}
	return err
}

// DeleteTask stops a task, and removes its stored positions, its state folder and its log.
func (a *Admin) DeleteTask(ctx context.Context, kind, name string) error {
	_, err := command(ctx, a.client, leatv1.AdminClient.DeleteTask, &leatv1.DeleteTaskRequest{RequestId: rand.Text(), Kind: kind, Name: name})
	return err
}

// Task describes a task, or returns ErrTaskNotFound.
func (a *Admin) Task(ctx context.Context, kind, name string) (Task, error) {
	response, err := query(ctx, a.client, leatv1.AdminClient.DescribeTask, &leatv1.DescribeTaskRequest{Kind: kind, Name: name})
	if err != nil {
		return Task{}, err
	}
	return taskFromProto(response.GetTask()), nil
}

// Tasks lists the tasks of a kind by name, or all if the kind is empty.
func (a *Admin) Tasks(ctx context.Context, kind string) ([]Task, error) {
	response, err := query(ctx, a.client, leatv1.AdminClient.ListTasks, &leatv1.ListTasksRequest{Kind: kind})
	return convert(response.GetTasks(), taskFromProto), err
}

// A TaskLine is a line of a task's log.
type TaskLine struct {
	Time time.Time
	Node int
	// Text has the level, the message and its attributes.
	Text string
}

// TaskLog yields the end of a task's log. With follow it goes on, across restarts and
// moves, until it yields an error: that of ctx, or ErrTaskNotFound once the task is deleted.
func (a *Admin) TaskLog(ctx context.Context, kind, name string, follow bool) iter.Seq2[TaskLine, error] {
	return func(yield func(TaskLine, error) bool) {
		request := &leatv1.ListTaskLinesRequest{Kind: kind, Name: name, Wait: follow}
		for more := true; more; more = follow {
			response, err := query(ctx, a.client, leatv1.AdminClient.ListTaskLines, request)
			if err != nil {
				yield(TaskLine{}, err)
				return
			}
			request.Id = response.GetId()
			for _, line := range response.GetLines() {
				request.AfterGeneration, request.AfterNumber = line.GetGeneration(), line.GetNumber()
				if !yield(TaskLine{time.UnixMilli(line.GetUnixMs()), int(line.GetNodeId()), line.GetText()}, nil) {
					return
				}
			}
		}
	}
}
