package client

import (
	"context"
	"crypto/rand"
	"time"

	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

// A Definition is a text that a service on every node acts on, such as an agent type.
type Definition struct {
	// Kind says which service it is for. Each kind has its own names.
	Kind, Name string
	Text       string
	// Topic is its own, with one partition and compacted. It is created and deleted with it.
	Topic string
	// Follows names the definitions of its kind that cannot be deleted before it.
	Follows []string
	// ID and Created are set by the cluster.
	ID      uint64
	Created time.Time
}

// A NewDefinition is a Definition with what else is created for it.
type NewDefinition struct {
	Definition
	// Tasks are deleted with it.
	Tasks []TaskSpec
	// EnsureTopics are created with the defaults unless they exist, and outlast it.
	EnsureTopics []string
}

// Definitions lists those of a kind whose topics the caller may use, by name, and gives
// the version of the list.
func (a *Admin) Definitions(ctx context.Context, kind string) (all []Definition, version uint64, err error) {
	response, err := query(ctx, a.client, leatv1.AdminClient.ListDefinitions, &leatv1.ListDefinitionsRequest{Kind: kind})
	return convert(response.GetDefinitions(), func(d *leatv1.Definition) Definition {
		return Definition{d.GetKind(), d.GetName(), d.GetText(), d.GetTopic(), d.GetFollows(), d.GetId(), time.UnixMilli(d.GetCreatedUnixMs())}
	}), response.GetVersion(), err
}

// CreateDefinitions creates all or none, and returns once the nodes know them. The version
// is that of the list they were checked against: if that has changed, it returns ErrOutdated.
func (a *Admin) CreateDefinitions(ctx context.Context, version uint64, all ...NewDefinition) error {
	request := &leatv1.CreateDefinitionsRequest{RequestId: rand.Text(), Version: version}
	for _, d := range all {
		created := &leatv1.NewDefinition{
			Definition:   &leatv1.Definition{Kind: d.Kind, Name: d.Name, Text: d.Text, Topic: d.Topic, Follows: d.Follows},
			EnsureTopics: d.EnsureTopics,
		}
		for _, spec := range d.Tasks {
			encoded, err := spec.toProto()
			if err != nil {
				return err
			}
			created.Tasks = append(created.Tasks, encoded)
		}
		request.Definitions = append(request.Definitions, created)
	}
	_, err := command(ctx, a.client, leatv1.AdminClient.CreateDefinitions, request)
	return err
}

// DeleteDefinition removes a definition with its topic and its tasks, or returns ErrDefinitionNotFound.
func (a *Admin) DeleteDefinition(ctx context.Context, kind, name string) error {
	request := &leatv1.DeleteDefinitionRequest{RequestId: rand.Text(), Kind: kind, Name: name}
	_, err := command(ctx, a.client, leatv1.AdminClient.DeleteDefinition, request)
	return err
}
