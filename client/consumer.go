package client

import (
	"context"
	"errors"
	"io"
	"iter"
	"slices"
	"sync"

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
	settings consumerSettings
	router   *router
	stop     func()
	window   int64 // each partition's read-ahead, in bytes

	cursor cursor // belongs to the loop over Records

	streams sync.WaitGroup
	arrived signal // raised when deliveries, hashes or ended change

	mu         sync.Mutex // also guards every subscription and consumeStream
	partitions map[int]*subscription
	leaders    map[string]*consumeStream
	deliveries []delivery
	unfinished int      // partitions that may yet deliver
	hashes     []string // of the chain's modules, fixed by the first stream
	ended      error    // follows the last delivery; io.EOF if all went well
}

// Consumer returns a consumer of a topic, with its start fixed and its chain
// checked. Close it when done.
func (c *Client) Consumer(ctx context.Context, topic string, options ...ConsumerOption) (*Consumer, error) {
	var settings consumerSettings
	for _, option := range append([]ConsumerOption{FromEnd(0)}, options...) {
		option(&settings)
	}
	if settings.err != nil {
		return nil, settings.err
	}
	l, err := c.layout(ctx, topic)
	if err != nil {
		return nil, err
	}
	partitions := slices.Compact(slices.Sorted(slices.Values(settings.partitions)))
	if len(partitions) == 0 {
		partitions = l.allPartitions()
	}
	for _, partition := range partitions {
		if err := l.checkPartition(partition); err != nil {
			return nil, err
		}
	}
	offsets, l, err := c.allOffsets(ctx, l, partitions, settings.unixMilli)
	if err != nil {
		return nil, err
	}

	consumer := newConsumer(c, settings, offsets)
	consumer.router = newRouter(c, l, partitions, consumer, settings.patience)
	consumer.stop = c.spawn(consumer.run)
	if err := consumer.awaitChain(ctx); err != nil {
		consumer.Close()
		return nil, err
	}
	return consumer, nil
}

func newConsumer(c *Client, settings consumerSettings, offsets map[int]*leatv1.PartitionOffsets) *Consumer {
	consumer := &Consumer{
		client:     c,
		settings:   settings,
		window:     max(readAhead/int64(len(offsets)), minReadAhead),
		arrived:    newSignal(),
		partitions: map[int]*subscription{},
		leaders:    map[string]*consumeStream{},
		unfinished: len(offsets),
	}
	initial := convert(settings.chain, func(step Step) []byte { return step.Initial })
	for partition, o := range offsets {
		consumer.partitions[partition] = &subscription{
			partition: partition,
			position:  &leatv1.Position{Offset: settings.start(o), Accumulators: initial},
			below:     settings.end(o),
		}
	}
	return consumer
}

// awaitChain waits until a leader has accepted or refused the chain.
func (c *Consumer) awaitChain(ctx context.Context) error {
	ctx, cancel := context.WithTimeoutCause(ctx, c.client.timeout, c.client.unreachable())
	defer cancel()
	for len(c.settings.chain) > 0 {
		c.mu.Lock()
		accepted, err := c.hashes != nil, c.ended
		c.mu.Unlock()
		if accepted {
			break
		}
		if err == nil {
			err = c.arrived.wait(ctx)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Records iterates over the records, which are safe to keep. An error is the
// last thing that it yields. After a break, or the end of ctx, another call
// carries on with the next record. Only one loop may run at a time.
func (c *Consumer) Records(ctx context.Context) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		for {
			if ctx.Err() != nil {
				yield(Record{}, context.Cause(ctx))
				return
			}
			for record := (Record{}); c.cursor.next(&record); {
				if !yield(record, nil) {
					return
				}
			}
			if err := c.nextDelivery(ctx); err != nil {
				if !errors.Is(err, io.EOF) {
					yield(Record{}, err)
				}
				return
			}
		}
	}
}

// nextDelivery moves the cursor on from a delivery that it has used up.
func (c *Consumer) nextDelivery(ctx context.Context) error {
	if c.cursor.err != nil {
		return c.cursor.err
	}
	for {
		if found, err := c.takeDelivery(); found || err != nil {
			return err
		}
		if c.settings.onIdle != nil {
			c.settings.onIdle()
		}
		if err := c.arrived.wait(ctx); err != nil {
			return err
		}
	}
}

func (c *Consumer) takeDelivery() (found bool, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.deliveries) == 0 {
		return false, c.ended
	}
	c.cursor = cursor{delivery: c.deliveries[0]}
	c.deliveries[0] = delivery{}
	c.deliveries = c.deliveries[1:]
	c.partitions[c.cursor.partition].repay(c.cursor.cost, c.window)
	return true, nil
}

// Close frees the consumer. A loop over Records ends with ErrClosed.
func (c *Consumer) Close() { c.stop() }

// run is the consumer's life in the background.
func (c *Consumer) run(ctx context.Context) {
	ctx, cancel := context.WithCancel(ctx)
	cause := c.router.run(ctx)
	c.mu.Lock()
	if errors.Is(cause, ErrClosed) {
		c.deliveries, c.ended = nil, nil
	}
	c.endLocked(cause)
	c.mu.Unlock()
	cancel()
	c.streams.Wait()
}

func (c *Consumer) endLocked(cause error) {
	if c.ended == nil {
		c.ended = cause
	}
	c.arrived.raise()
}
