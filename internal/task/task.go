// Package task runs supervised work. The controller assigns a task to a node, whose
// [Supervisor] has the task's [Kind] run it, again and again, by way of [Keep].
package task

import (
	"context"
	"log/slog"

	"github.com/leatstream/leat/client"
)

// A Kind is a sort of task that a service can run.
type Kind struct {
	Name string
	// Abilities are what this node has that a task may need, in words that fit
	// "no node has …", such as "a --files-dir".
	Abilities []string
	// Run is one attempt of [Keep]. When ctx ends it has a few seconds to finish up, in
	// which its client still works unless the task has been deleted or taken away.
	Run func(ctx context.Context, a *Assignment) error
}

// An Assignment is what a task runs with. It is the same for each attempt, but for Client.
type Assignment struct {
	Name string
	// ID differs from that of any deleted namesake.
	ID      uint64
	Config  []byte
	Secrets map[string]string
	// Client has rights to the task's topics alone, and is closed after the attempt. It is
	// fenced: once a successor has started, none of its producers can write, and none of
	// its consumers can take a position over. They need no option for that.
	Client *client.Client
	// StateDir is an existing folder that outlasts restarts and updates. It is removed
	// when the task is deleted or moves to another node.
	StateDir string
	// Logger writes to the task's own log.
	Logger   *slog.Logger
	Progress *Progress
}
