package metrics

import "github.com/leatstream/leat/internal/task"

// WatchTasks shows the connectors and other tasks that the node holds.
func (s *Set) WatchTasks(supervisor *task.Supervisor) {
	var c collector
	state := c.gauge("leat_task_state", "1 for the state of a task on this node.", "kind", "name", "state")
	records := c.counter("leat_task_records_total", "Records that a task has taken, and what became of them.", "kind", "name", "outcome")
	restarts := c.counter("leat_task_restarts_total", "Times that a task has been tried again after a failure.", "kind", "name")
	lag := c.gauge("leat_task_lag_records", "Records that a task has yet to read.", "kind", "name")
	failed := c.gauge("leat_task_last_error_timestamp_seconds", "When a task last had a failure.", "kind", "name")
	s.MustRegister(c.reading(func(out scrape) {
		for _, t := range supervisor.Tasks() {
			kind, name := t.Spec.Kind, t.Spec.Name
			out.add(state, 1, kind, name, t.State.String())
			for outcome, count := range map[string]int64{"in": t.In, "out": t.Out, "skipped": t.Skipped, "dead-lettered": t.DeadLettered} {
				out.add(records, float64(count), kind, name, outcome)
			}
			out.add(restarts, float64(t.Restarts), kind, name)
			out.add(lag, float64(t.Lag), kind, name)
			if !t.ErrorTime.IsZero() {
				out.add(failed, float64(t.ErrorTime.Unix()), kind, name)
			}
		}
	}))
}
