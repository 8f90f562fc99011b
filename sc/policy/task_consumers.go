package policy

import (
	"strings"

	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	scv1 "github.com/leatstream/leat/sc/proto/leat/sc/v1"
	"github.com/leatstream/leat/sc/store"
)

// taskOf reports whether a consumer's name is a wire.TaskConsumer, and returns that task
// unless it has been deleted.
func taskOf(r store.Reader, consumer string) (task *scv1.Task, owned bool) {
	if strings.Count(consumer, wire.TaskSeparator) < 2 {
		return nil, false
	}
	name := consumer[:strings.LastIndex(consumer, wire.TaskSeparator)]
	if task, _ = tasks.Get(r, name); wire.TaskConsumer(name, task.GetId()) != consumer {
		return nil, true
	}
	return task, true
}

func isAbandoned(r store.Reader, consumer string) bool {
	task, owned := taskOf(r, consumer)
	return owned && task == nil
}

// checkAssignment lets only a task's live assignment join as that task's consumer.
func checkAssignment(r store.Reader, req *leatv1.JoinConsumerRequest) error {
	task, owned := taskOf(r, req.GetConsumer().GetName())
	if owned && (!isLive(task) || task.GetAssignment().GetGeneration() != req.GetTaskGeneration()) {
		return wire.ConsumerFenced.Errorf("only the node that now runs %s %q may read as its consumer", task.GetKind(), task.GetName())
	}
	return nil
}
