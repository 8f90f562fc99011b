package client

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

const (
	// readAhead is the bytes fetched before they are asked for, shared among the
	// partitions. Each gets at least minReadAhead, and may run over by a batch.
	readAhead    = 4 << 20
	minReadAhead = 64 << 10
)

// A Consumer reads a topic's committed records, in order within each partition.
// If a connection or a leader is lost it resumes where it was, with no gap or repeat.
type Consumer struct {
	client   *Client
	topic    string
	settings consumerSettings
	offsets  map[int]*leatv1.PartitionOffsets // when the consumer was made
	router   *router
	member   *member   // nil without a name
	trail    *trail    // nil without bookmarks
	digest   uint64    // of the chain
	letters  *Producer // nil without DeadLetter
	stop     func()
	window   int64 // each partition's read-ahead, in bytes

	loans  loans
	cursor cursor // belongs to the loop over Records

	logging sync.Mutex // held while OnModuleLog is told
	streams sync.WaitGroup
	arrived wire.Signal // raised when the loop may have something to do

	mu         sync.Mutex // also guards the member, and every subscription and consumeStream
	partitions map[int]*subscription
	leaders    map[string]*consumeStream
	deliveries []delivery
	remaining  map[int]bool // the partitions that have not been read to where they stop
	modules    modules      // fixed by the first stream
	excuse     error        // why a leader last could not take the chain on yet
	ended      error        // follows the last delivery
}

// Consumer returns a consumer of a topic, with its start fixed and its chain
// checked. Close it when done.
func (c *Client) Consumer(ctx context.Context, topic string, options ...ConsumerOption) (*Consumer, error) {
	settings, err := newConsumerSettings(options)
	if err != nil {
		return nil, err
	}
	offsets, l, err := c.survey(ctx, topic, settings.partitions, settings.unixMilli)
	if err != nil {
		return nil, err
	}
	consumer := newConsumer(c, settings, offsets, l)
	if err := consumer.start(ctx, l); err != nil {
		_ = consumer.Close() // it has nothing to commit
		return nil, err
	}
	return consumer, nil
}

func newConsumer(c *Client, settings consumerSettings, offsets map[int]*leatv1.PartitionOffsets, l layout) *Consumer {
	consumer := &Consumer{
		client:     c,
		topic:      l.GetTopic().GetName(),
		settings:   settings,
		offsets:    offsets,
		digest:     digest(settings.chain),
		window:     cmp.Or(settings.fetchBytes, max(readAhead/int64(len(offsets)), minReadAhead)),
		arrived:    wire.NewSignal(),
		partitions: map[int]*subscription{},
		leaders:    map[string]*consumeStream{},
		remaining:  map[int]bool{},
	}
	if c.shared != nil {
		consumer.loans.budget, consumer.loans.holder.Drop = c.shared.Reading, consumer.shed
	}
	for partition := range offsets {
		consumer.remaining[partition] = true
	}
	consumer.router = newRouter(c, l, nil, consumer, settings.patience)
	consumer.stop = sync.OnceFunc(consumer.router.leave) // until it runs
	return consumer
}

func (c *Consumer) start(ctx context.Context, l layout) error {
	if err := c.openDeadLetters(ctx); err != nil {
		return err
	}
	if c.settings.name != "" {
		return c.startMember(ctx, l)
	} else if c.settings.bookmarks {
		return c.startMarked(ctx, l)
	}
	return c.startAlone(ctx)
}

func (c *Consumer) startAlone(ctx context.Context) error {
	for partition, o := range c.offsets {
		c.subscribeLocked(&subscription{partition: partition, position: c.firstPosition(c.settings.start(o)), orOldest: !c.settings.exact})
	}
	c.stop = c.client.spawn(c.run)
	return c.awaitChain(ctx)
}

// Close frees the consumer. With a name, it first commits what is finished and hands
// its partitions on; an error means that those records will be delivered again. A
// loop over Records ends with ErrClosed.
func (c *Consumer) Close() error {
	defer c.closeDeadLetters()
	defer c.stop()
	if c.member == nil {
		return nil
	}
	return c.member.close()
}

// run is the consumer's life in the background.
func (c *Consumer) run(ctx context.Context) {
	ctx, cancel := context.WithCancel(ctx)
	cause := c.router.run(ctx)
	c.mu.Lock()
	if errors.Is(cause, ErrClosed) {
		c.abortLocked(cause)
	}
	c.endLocked(cause)
	c.mu.Unlock()
	cancel()
	c.streams.Wait()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.returnLoansLocked(nil)
	c.loans.inHand.Release()
}

// endLocked ends the records after those that have been fetched.
func (c *Consumer) endLocked(cause error) {
	c.ended = cmp.Or(c.ended, cause)
	c.arrived.Raise()
}

// abortLocked ends the records at once.
func (c *Consumer) abortLocked(cause error) {
	c.returnLoansLocked(nil)
	c.deliveries, c.ended = nil, cause
	c.arrived.Raise()
}

// Name returns the name that Admin.Consumers shows for the consumer, or "" if it has none.
func (c *Consumer) Name() string {
	if c.settings.forTask && c.client.task.id != 0 {
		return wire.TaskConsumer(c.settings.name, c.client.task.id)
	}
	return c.settings.name
}
