package main

import (
	"context"
	"errors"

	"github.com/leatstream/leat/internal/load"
)

// topicName is that of the one topic or stream in each broker.
const topicName = "bench"

// A broker is a running system with one empty topic, and a client connected to it.
type broker interface {
	load.Topic
	// follow calls each with every value of the topic, old and new, until that fails.
	follow(ctx context.Context, each func(value []byte) error) error
	// another returns a client with a connection of its own, whose close leaves the system running.
	another(ctx context.Context) (broker, error)
	processes() servers
	close()
}

var errEnough = errors.New("all have been read")

// followFor reads the first so many values.
func followFor(ctx context.Context, b broker, count int64, each func(value []byte) error) error {
	if count == 0 {
		return nil
	}
	err := b.follow(ctx, func(value []byte) error {
		err := each(value)
		if count--; err == nil && count == 0 {
			return errEnough
		}
		return err
	})
	if errors.Is(err, errEnough) {
		return nil
	}
	return err
}

// consumeStored is Consume for a client that does not stop at a topic's end.
func consumeStored(ctx context.Context, b broker, each func(value []byte) error) error {
	stored, err := b.Stored(ctx)
	if err != nil {
		return err
	}
	return followFor(ctx, b, stored, each)
}

// apart gives each producer a client of its own.
type apart struct{ broker }

func (a apart) Producer(ctx context.Context) (load.Producer, error) {
	client, err := a.another(ctx)
	if err != nil {
		return nil, err
	}
	p, err := client.Producer(ctx)
	if err != nil {
		client.close()
		return nil, err
	}
	return producerApart{p, client}, nil
}

type producerApart struct {
	load.Producer
	client broker
}

func (p producerApart) Close() {
	p.Producer.Close()
	p.client.close()
}
