package sc

import (
	"context"
	"time"

	"github.com/leatstream/leat/internal/auth"
	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/sc/policy"
	"github.com/leatstream/leat/sc/store"
)

// linePollTime is how long ListTaskLines waits for a line.
const linePollTime = 500 * time.Millisecond

func (a admin) CreateTask(ctx context.Context, req *leatv1.CreateTaskRequest) (*leatv1.CreateTaskResponse, error) {
	return new(leatv1.CreateTaskResponse), manage(ctx, a.Controller, func(txn *store.Txn, req *leatv1.CreateTaskRequest) error {
		id, key := drawIdentity()
		return policy.CreateTask(txn, req, id, key, time.Now().UnixMilli())
	}, req)
}

func (a admin) UpdateTask(ctx context.Context, req *leatv1.UpdateTaskRequest) (*leatv1.UpdateTaskResponse, error) {
	return new(leatv1.UpdateTaskResponse), manage(ctx, a.Controller, policy.UpdateTask, req)
}

func (a admin) DeleteTask(ctx context.Context, req *leatv1.DeleteTaskRequest) (*leatv1.DeleteTaskResponse, error) {
	return new(leatv1.DeleteTaskResponse), manage(ctx, a.Controller, policy.DeleteTask, req)
}

// readTasks is read, with what nodes have reported.
func (c *Controller) readTasks(ctx context.Context) (store.View, *board, error) {
	view, err := c.read(ctx, auth.Manage)
	if err != nil {
		return view, nil, err
	}
	sp, err := c.leading()
	if err != nil {
		return view, nil, err
	}
	return view, sp.board, nil
}

func (a admin) DescribeTask(ctx context.Context, req *leatv1.DescribeTaskRequest) (*leatv1.DescribeTaskResponse, error) {
	view, board, err := a.readTasks(ctx)
	if err != nil {
		return nil, err
	}
	task, err := policy.DescribeTask(view, req, board.status)
	return &leatv1.DescribeTaskResponse{Task: task}, err
}

func (a admin) ListTasks(ctx context.Context, req *leatv1.ListTasksRequest) (*leatv1.ListTasksResponse, error) {
	view, board, err := a.readTasks(ctx)
	if err != nil {
		return nil, err
	}
	return &leatv1.ListTasksResponse{Tasks: policy.Tasks(view, req.GetKind(), board.status)}, nil
}

func (a admin) ListTaskLines(ctx context.Context, req *leatv1.ListTaskLinesRequest) (*leatv1.ListTaskLinesResponse, error) {
	view, board, err := a.readTasks(ctx)
	if err != nil {
		return nil, err
	}
	id, err := policy.TaskID(view, req)
	if err != nil {
		return nil, err
	} else if req.GetId() != 0 && req.GetId() != id {
		return nil, wire.TaskNotFound.Errorf("%s %q has been deleted, and the one that now has its name is another", req.GetKind(), req.GetName())
	}
	ctx, cancel := context.WithTimeout(ctx, linePollTime)
	defer cancel()
	for {
		lines, changed := board.lines(id, req)
		if len(lines) > 0 || !req.GetWait() || ctx.Err() != nil {
			return &leatv1.ListTaskLinesResponse{Id: id, Lines: lines}, nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}

func (a admin) SetSecret(ctx context.Context, req *leatv1.SetSecretRequest) (*leatv1.SetSecretResponse, error) {
	return new(leatv1.SetSecretResponse), manage(ctx, a.Controller, func(txn *store.Txn, req *leatv1.SetSecretRequest) error {
		return policy.SetSecret(txn, req, time.Now().UnixMilli())
	}, req)
}

func (a admin) ListSecrets(ctx context.Context, _ *leatv1.ListSecretsRequest) (*leatv1.ListSecretsResponse, error) {
	view, err := a.read(ctx, auth.Manage)
	if err != nil {
		return nil, err
	}
	return &leatv1.ListSecretsResponse{Secrets: policy.Secrets(view)}, nil
}

func (a admin) DeleteSecret(ctx context.Context, req *leatv1.DeleteSecretRequest) (*leatv1.DeleteSecretResponse, error) {
	return new(leatv1.DeleteSecretResponse), manage(ctx, a.Controller, policy.DeleteSecret, req)
}
