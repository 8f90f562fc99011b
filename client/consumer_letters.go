package client

import (
	"context"
	"fmt"
	"slices"

	"github.com/leatstream/leat/internal/wire"
)

// Dead letters share their syncs in one of two ways. A member does not wait for a letter,
// but flushes before it stores a position. A consumer without a name cannot know when its
// application stores one, so it waits, and takes along the letters of all that it has fetched.

// DeadLetterProducer returns a producer for the dead letters of a topic that is being
// read or written. The option DeadLetter needs none.
func (c *Client) DeadLetterProducer(ctx context.Context, topic, deadLetterTopic string) (*Producer, error) {
	if topic == deadLetterTopic {
		return nil, wire.Invalid.Errorf("topic %q cannot take its own dead letters; choose another topic for them", topic)
	}
	producer, err := c.Producer(ctx, deadLetterTopic)
	if err != nil {
		return nil, fmt.Errorf("dead letters cannot be written: %w", err)
	}
	return producer, nil
}

func (c *Consumer) openDeadLetters(ctx context.Context) (err error) {
	if topic := c.settings.deadLetterTopic; topic != "" {
		c.letters, err = c.client.DeadLetterProducer(ctx, c.topic, topic)
	}
	return err
}

// closeDeadLetters gives up on any letters that are left, which no position has passed.
func (c *Consumer) closeDeadLetters() {
	if c.letters != nil {
		c.letters.stop()
	}
}

// postDeadLetter returns once the loop may go past f.
func (c *Consumer) postDeadLetter(ctx context.Context, f *failure) error {
	if c.letters == nil {
		return nil
	} else if c.member != nil {
		return c.post(ctx, f)
	}
	if f.letter == nil {
		if err := c.post(ctx, f); err != nil {
			return err
		}
		c.postFetched(ctx)
	}
	if _, err := f.letter.Wait(ctx); err != nil {
		return c.lostLetter(ctx, f, err)
	}
	return nil
}

func (c *Consumer) post(ctx context.Context, f *failure) error {
	receipt, err := c.letters.Submit(ctx, f.DeadLetter())
	if err != nil {
		return c.lostLetter(ctx, f, err)
	}
	f.letter = &receipt
	return nil
}

// postFetched posts the letters that the loop has yet to come to, up to one that is
// refused, which fails again in its turn.
func (c *Consumer) postFetched(ctx context.Context) {
	c.mu.Lock()
	fetched := slices.Clone(c.deliveries)
	c.mu.Unlock()
	for _, d := range fetched {
		if d.failure != nil && c.post(ctx, d.failure) != nil {
			return
		}
	}
}

func (c *Consumer) lostLetter(ctx context.Context, f *failure, cause error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return fmt.Errorf("the dead letter for offset %d of partition %d could not be written to topic %q: %w",
		f.Offset, f.Partition, c.settings.deadLetterTopic, cause)
}

// flushDeadLetters waits for the letters so far. One that fails ends the member.
func (m *member) flushDeadLetters(ctx context.Context) error {
	if m.letters == nil {
		return nil
	}
	err := m.letters.Flush(ctx)
	if err == nil {
		return nil
	}
	err = fmt.Errorf("dead letters could not be written to topic %q: %w", m.settings.deadLetterTopic, err)
	if ctx.Err() == nil {
		m.halt(err)
	}
	return err
}
