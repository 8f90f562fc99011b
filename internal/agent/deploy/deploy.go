// Package deploy keeps agent types in a cluster: each is a definition, with its state topic and
// a task for each feed.
package deploy

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/agent/spec"
	"github.com/leatstream/leat/internal/wire"
)

// The kinds of definition and of task that the controller knows these as.
const (
	Kind     = "agent"
	FeedKind = "feed"
)

// FeedName is the name of the task that feeds a lane.
func FeedName(t spec.Type, l spec.Lane) string { return t.Name + "." + l.Name }

// Create stores all the types or none, if they fit together and with those that the cluster has.
// It also creates the topics that their lanes name, unless those exist.
func Create(ctx context.Context, admin *client.Admin, types []spec.Type) error {
	for backoff := (wire.Backoff{}); ; {
		all, version, err := withStored(ctx, admin, types)
		if err != nil {
			return err
		}
		var created []client.NewDefinition
		for _, t := range types {
			created = append(created, definitionOf(all, t))
		}
		if err := admin.CreateDefinitions(ctx, version, created...); !errors.Is(err, client.ErrOutdated) || !backoff.Wait(ctx) {
			return err
		}
	}
}

// Check returns what Create would have against the types themselves, and changes nothing.
func Check(ctx context.Context, admin *client.Admin, types []spec.Type) error {
	_, _, err := withStored(ctx, admin, types)
	return err
}

// Delete removes a type with its state and its feeds, unless another follows it.
func Delete(ctx context.Context, admin *client.Admin, name string) error {
	return admin.DeleteDefinition(ctx, Kind, name)
}

// Parse reads the text of a definition, or the config of a feed.
func Parse(text []byte) (spec.Type, error) {
	types, err := spec.Parse(text)
	if err != nil {
		return spec.Type{}, err
	} else if len(types) != 1 {
		return spec.Type{}, fmt.Errorf("it has %d agent types where one belongs", len(types))
	}
	return types[0], nil
}

// withStored returns the cluster's types and the new ones, checked as a whole.
func withStored(ctx context.Context, admin *client.Admin, types []spec.Type) (all []spec.Type, version uint64, err error) {
	stored, version, err := admin.Definitions(ctx, Kind)
	if err != nil {
		return nil, 0, err
	}
	for _, d := range stored {
		t, err := Parse([]byte(d.Text))
		if err != nil {
			return nil, 0, fmt.Errorf("agent type %q in the cluster cannot be read (%w); delete it, or use the release of leat that created it", d.Name, err)
		}
		all = append(all, t)
	}
	all = append(all, types...)
	return all, version, spec.Check(all)
}

func definitionOf(all []spec.Type, t spec.Type) client.NewDefinition {
	d := client.NewDefinition{Definition: client.Definition{Kind: Kind, Name: t.Name, Text: string(t.Text), Topic: t.Topic(), Follows: spec.Follows(all, t)}}
	for _, l := range t.Lanes {
		if l.Topic != "" {
			d.EnsureTopics = append(d.EnsureTopics, l.Topic)
		}
		if l.Feed == nil {
			continue
		}
		var letters []string
		if topic := l.Feed.OnError.DeadLetter; topic != "" {
			letters = []string{topic}
		}
		d.EnsureTopics = slices.Concat(d.EnsureTopics, []string{l.Feed.Topic}, letters)
		d.Tasks = append(d.Tasks, client.TaskSpec{
			Kind: FeedKind, Name: FeedName(t, l), Config: t.Text, Read: []string{l.Feed.Topic, t.Topic()}, Write: append(letters, t.Topic()),
		})
	}
	return d
}
