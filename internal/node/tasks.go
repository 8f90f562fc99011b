package node

import (
	"slices"

	"github.com/leatstream/leat/internal/task"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

// tasksDir is where a data folder has its tasks' state folders.
const tasksDir = "tasks"

// offers returns the kinds of task that the node's services run, and their abilities.
// Keeping a kind of definition is one too.
func (n *Node) offers() (kinds, abilities []string) {
	abilities = slices.Clone(n.definitionKinds)
	for _, kind := range n.taskKinds {
		kinds, abilities = append(kinds, kind.Name), append(abilities, kind.Abilities...)
	}
	return kinds, slices.Compact(slices.Sorted(slices.Values(abilities)))
}

// superviseTasks does nothing on a node whose services run none.
func (n *Node) superviseTasks() {
	if len(n.taskKinds) == 0 {
		return
	}
	supervisor := task.NewSupervisor(task.Config{
		Node:       n.registered.GetNode(),
		Kinds:      n.taskKinds,
		Controller: leatv1.NewPeerClient(n.link),
		Leaderless: func() bool { return n.link.Survey().Leaderless() },
		Connect:    n.connectAs,
		Dir:        n.folder.path(tasksDir),
		Logger:     n.cfg.Logger,
	})
	n.supervising.Go(func() { supervisor.Run(n.draining, n.running) })
	n.observer.WatchTasks(supervisor)
}
