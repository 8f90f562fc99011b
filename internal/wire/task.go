package wire

import "fmt"

// TaskSeparator parts the name of a task's consumer. No other consumer's name has it.
const TaskSeparator = ":"

// TaskName is a task's name among those of all kinds.
func TaskName(kind, name string) string { return kind + TaskSeparator + name }

// TaskConsumer names the consumer of a task that the cluster runs.
func TaskConsumer(taskName string, id uint64) string {
	return fmt.Sprintf("%s%s%016x", taskName, TaskSeparator, id)
}
