package wire

import (
	"fmt"
	"strings"
)

// TaskSeparator parts the name of a task's consumer. No other consumer's name has it.
const TaskSeparator = ":"

// TaskName is a task's name among those of all kinds.
func TaskName(kind, name string) string { return kind + TaskSeparator + name }

// TaskConsumer names the consumer of a task that the cluster runs.
func TaskConsumer(taskName string, id uint64) string {
	return fmt.Sprintf("%s%s%016x", taskName, TaskSeparator, id)
}

// Owned refuses an action on a topic or task that belongs to a definition, named as by TaskName.
func Owned(noun, name, owner, action string) error {
	kind, definition, _ := strings.Cut(owner, TaskSeparator)
	return Invalid.Errorf("%s %q belongs to %s %q and cannot %s: it goes with `leat %[3]s delete %[4]s`", noun, name, kind, definition, action)
}
