package client

import (
	"context"
	"errors"

	"github.com/leatstream/leat/internal/wire"
)

// An assignment is that of the task which a client works for, or zero.
type assignment struct{ id, generation uint64 }

// AsTask is how a node makes the client of a task. Once that assignment is over, its
// producers fail with ErrProducerFenced, and its consumers cannot join.
func AsTask(id, generation uint64) Option {
	return func(c *Client) { c.task = assignment{id, generation} }
}

// AwaitFence returns once every leader of these topics knows of the assignment that was
// given to AsTask. From then on no earlier assignment of the task can write to them.
func (c *Client) AwaitFence(ctx context.Context, topics ...string) error {
	for _, topic := range topics {
		_, _, err := c.survey(ctx, topic, nil, nil)          // a leader answers once it knows of the assignment
		if err != nil && !errors.Is(err, ErrTopicNotFound) { // a later topic's leaders will know
			return err
		}
	}
	return nil
}

// NamedFor is Named for a task of some kind, whether the cluster runs it or the caller does.
// No name that Named takes is the same. Each task of the cluster's has a position of its
// own, which is deleted with it.
func NamedFor(kind, name string) ConsumerOption {
	return func(s *consumerSettings) {
		named(wire.TaskName(kind, name), false)(s)
		s.forTask = true
	}
}
