package client

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"time"

	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

// A ConsumerPosition is where a named consumer, or a group, is in one partition.
type ConsumerPosition struct {
	Name      string
	Topic     string
	Partition int
	// Offset is the next to read, and Lag how many offsets are left from there.
	Offset, Lag int64
	// Member is the host and process that is reading the partition, if one is.
	Member string
	// LastSeen is when the position was stored, or zero if it never was.
	LastSeen time.Time
	// Err, if set, is why Lag is not known.
	Err error
}

// Consumers lists the stored positions, by name, topic and partition.
func (a *Admin) Consumers(ctx context.Context) ([]ConsumerPosition, error) {
	consumers, err := a.listConsumers(ctx, &leatv1.ListConsumersRequest{})
	if err != nil {
		return nil, err
	}
	return a.positions(ctx, consumers), context.Cause(ctx)
}

func (a *Admin) listConsumers(ctx context.Context, request *leatv1.ListConsumersRequest) (consumers []*leatv1.ConsumerStatus, err error) {
	for {
		response, err := query(ctx, a.client, leatv1.AdminClient.ListConsumers, request)
		if err != nil {
			return nil, err
		}
		consumers = append(consumers, response.GetConsumers()...)
		if request.Page = response.GetNextPage(); request.GetPage() == "" {
			return consumers, nil
		}
	}
}

// positions asks the leaders how far behind the consumers are.
func (a *Admin) positions(ctx context.Context, consumers []*leatv1.ConsumerStatus) (positions []ConsumerPosition) {
	if len(consumers) == 0 {
		return nil
	}
	topics := map[string][]Partition{}
	for _, consumer := range consumers {
		topics[consumer.GetConsumer().GetTopic()] = nil
	}
	states, failure := a.statesOf(ctx, func(topic string) bool { _, read := topics[topic]; return read })
	for _, state := range states {
		topics[state.Topic.Name] = state.Partitions
	}
	for _, consumer := range consumers {
		name, topic := consumer.GetConsumer().GetName(), consumer.GetConsumer().GetTopic()
		for _, stored := range consumer.GetPositions() {
			p := ConsumerPosition{Name: name, Topic: topic, Partition: int(stored.GetPartition()), Member: stored.GetMember()}
			log := Partition{Err: cmp.Or(failure, wire.TopicNotFound.Errorf("topic %q has been deleted", topic))}
			if p.Partition < len(topics[topic]) {
				log = topics[topic][p.Partition]
			}
			p.Offset, p.Err = nextOffset(stored, log.StartOffset), log.Err
			p.Lag = log.lagAt(p.Offset)
			if stored.GetStoredMs() != 0 {
				p.LastSeen = time.UnixMilli(stored.GetStoredMs())
			}
			positions = append(positions, p)
		}
	}
	slices.SortFunc(positions, func(a, b ConsumerPosition) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Topic, b.Topic), a.Partition-b.Partition)
	})
	return positions
}

// ResetConsumer moves a consumer that is not running to where a start option, such as
// FromBeginning or FromOffset, says: in all partitions, or in OnlyPartitions. Its
// aggregates start afresh there.
func (a *Admin) ResetConsumer(ctx context.Context, name, topic string, to ...ConsumerOption) error {
	var settings consumerSettings
	for _, option := range to {
		option(&settings)
	}
	if settings.start == nil || settings.err != nil {
		return cmp.Or(settings.err, wire.Invalid.Errorf("a reset needs a start option, such as FromBeginning"))
	}
	offsets, l, err := a.client.survey(ctx, topic, settings.partitions, settings.unixMilli)
	if err != nil {
		return err
	}
	if err := settings.checkStart(offsets); err != nil {
		return err
	}
	request := &leatv1.ResetConsumerRequest{RequestId: rand.Text(), Consumer: l.consumer(name), Offsets: map[int32]int64{}}
	for partition, o := range offsets {
		if request.Offsets[int32(partition)] = settings.start(o); settings.oldest {
			request.Offsets[int32(partition)] = -1
		}
	}
	_, err = command(ctx, a.client, leatv1.AdminClient.ResetConsumer, request)
	return err
}

// DeleteConsumer forgets the positions of a consumer that is not running: in one topic
// or, given "", in all; in these partitions or, given none, in all. It returns those
// that it deleted, also with an error.
func (a *Admin) DeleteConsumer(ctx context.Context, name, topic string, partitions ...int) ([]ConsumerPosition, error) {
	if name == "" {
		return nil, wire.Invalid.Errorf("a consumer's name cannot be empty")
	}
	consumers, err := a.listConsumers(ctx, &leatv1.ListConsumersRequest{Name: name, Topic: topic})
	if err != nil {
		return nil, err
	}
	var deleted []*leatv1.ConsumerStatus
	var failure error
	for _, consumer := range consumers {
		request := &leatv1.DeleteConsumerRequest{RequestId: rand.Text(), Consumer: consumer.GetConsumer()}
		if len(partitions) > 0 {
			consumer.Positions = slices.DeleteFunc(consumer.Positions, func(p *leatv1.StoredPosition) bool { return !slices.Contains(partitions, int(p.GetPartition())) })
			if request.Partitions = convert(consumer.GetPositions(), (*leatv1.StoredPosition).GetPartition); len(request.GetPartitions()) == 0 {
				continue
			}
		}
		if _, err := command(ctx, a.client, leatv1.AdminClient.DeleteConsumer, request); err == nil {
			deleted = append(deleted, consumer)
		} else if !errors.Is(err, ErrTopicNotFound) {
			failure = cmp.Or(failure, err)
		}
	}
	if failure == nil && len(deleted) == 0 {
		failure = noPositions(name, topic != "" || len(partitions) > 0)
	}
	return a.positions(ctx, deleted), failure
}

func noPositions(name string, narrowed bool) error {
	if narrowed {
		return wire.ConsumerNotFound.Errorf("consumer %q has no position there", name)
	}
	return wire.ConsumerNotFound.Errorf("there is no consumer %q", name)
}
