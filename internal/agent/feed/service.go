// Package feed is the task that turns a topic's records into writes to a lane.
//
// A feed stores its place in the state topic, in one batch with the writes that lead up to it.
// So a successor goes on exactly where the lane is: it repeats no write and misses none.
package feed

import (
	"context"
	"fmt"
	"slices"

	"github.com/leatstream/leat/internal/agent/deploy"
	"github.com/leatstream/leat/internal/agent/spec"
	"github.com/leatstream/leat/internal/service"
	"github.com/leatstream/leat/internal/task"
)

// Serve has a node run the feeds that the controller gives it.
func Serve(node *service.Host) error {
	node.RunTasks(task.Kind{Name: deploy.FeedKind, Run: Run})
	return nil
}

// Run is one attempt at a feed. Whatever stops it is tried again, since nobody can update
// or restart a feed.
func Run(ctx context.Context, a *task.Assignment) error {
	t, err := deploy.Parse(a.Config)
	if err != nil {
		return fmt.Errorf("its agent type cannot be read: %w", err)
	}
	i := slices.IndexFunc(t.Lanes, func(l spec.Lane) bool { return l.Feed != nil && deploy.FeedName(t, l) == a.Name })
	if i < 0 {
		return task.Lasting(fmt.Errorf("agent type %q has no such feed", t.Name))
	}
	f := &feed{Assignment: a, source: t.Lanes[i].Feed, mapper: newMapper(t, t.Lanes[i])}
	return f.run(ctx, t.Topic())
}
