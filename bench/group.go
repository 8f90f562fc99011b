package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/load"
)

const (
	groupName        = "bench"
	sharedPartitions = 8
	// trickleEvery is between the writes that show who reads a partition.
	trickleEvery = 2 * time.Millisecond
)

// groupConsume reads as the only member of a new group, against a plain consumer.
func (l *lab) groupConsume(s shape) scenario {
	inGroup := l.withRecords(s, func(ctx context.Context, node *leatNode, manifest *load.Manifest) (float64, error) {
		topic := node.LeatTopic
		topic.InGroup = true
		return l.consume(ctx, topic, manifest)
	})
	return scenario{
		rows:   []row{{name: s.name("consume", "group"), unit: recordsPerSecond, baseline: "no group"}},
		trials: []trial{{leatColumn, inGroup}, l.plainConsumeBaseline(s)},
	}
}

// readInGroup has two members share a topic's partitions. Its check is a sum, since they keep no one order.
func readInGroup(ctx context.Context, t *trip) (time.Duration, error) {
	var want unorderedDigest
	if err := t.node.Client.Admin().AddPartitions(ctx, topicName, sharedPartitions-1); err != nil {
		return 0, err
	}
	if err := errors.Join(t.orders.produce(ctx, t.node), t.orders.each(want.add), t.settle()); err != nil {
		return 0, err
	}
	return timed(func() error {
		var got [2]unorderedDigest
		members, ctx := errgroup.WithContext(ctx)
		for i := range got {
			members.Go(func() (err error) { got[i], err = t.node.readShare(ctx); return err })
		}
		err := members.Wait()
		if both := (unorderedDigest{got[0].count + got[1].count, got[0].sum + got[1].sum}); err == nil && both != want {
			return fmt.Errorf("the group read %+v, not %+v", both, want)
		}
		return err
	})
}

// readShare reads as a member until its whole group is at the end.
func (n *leatNode) readShare(ctx context.Context) (got unorderedDigest, err error) {
	consumer, err := n.Client.Consumer(ctx, topicName, client.Group(groupName), client.FromBeginning(), client.StopAtEnd())
	if err != nil {
		return got, err
	}
	defer func() { err = cmp.Or(err, consumer.Close()) }()
	for record, err := range consumer.Records(ctx) {
		if err = cmp.Or(err, got.add(record.Value)); err != nil {
			return got, err
		}
	}
	return got, nil
}

// rebalance has a group of one gain a second member and lose it, under a trickle of records.
func (l *lab) rebalance(s shape) scenario {
	run := func(ctx context.Context, dir string) (figures []float64, err error) {
		cluster, err := l.startLeat(ctx, dir, s, client.Partitions(sharedPartitions))
		if err != nil {
			return nil, err
		}
		defer cluster.close()
		work, ctx := errgroup.WithContext(ctx)
		writing, stop := context.WithCancel(ctx)
		work.Go(func() error {
			if err := cluster.trickle(writing, s.size); writing.Err() == nil {
				return err
			}
			return nil
		})
		work.Go(func() (err error) {
			defer stop()
			figures, err = cluster.timeRebalances(ctx)
			return err
		})
		err = work.Wait()
		return figures, err
	}
	return scenario{
		rows: []row{
			{name: s.name("rebalance", "join"), unit: milliseconds},
			{name: s.name("rebalance", "leave"), unit: milliseconds},
			{name: s.name("rebalance", "kill"), unit: milliseconds},
		},
		trials: []trial{{leatColumn, run}},
	}
}

// trickle writes a little to every partition, again and again until ctx ends.
func (n *leatNode) trickle(ctx context.Context, size recordSize) error {
	producer, err := n.Producer(ctx)
	if err != nil {
		return err
	}
	defer producer.Close()
	for value := make([]byte, size); err == nil; {
		for key := 0; key < keysPerPartition*sharedPartitions && err == nil; key++ {
			err = producer.Send(ctx, fmt.Append(nil, key), value)
		}
		err = errors.Join(err, producer.Flush(ctx), pause(ctx, trickleEvery))
	}
	return err
}

func (n *leatNode) timeRebalances(ctx context.Context) (figures []float64, err error) {
	var first, second member
	defer func() { err = errors.Join(err, second.leave(), first.leave()) }()
	// timeUntil runs from an event until a member reads so many partitions.
	timeUntil := func(event func() error, m *member, partitions int) error {
		start := time.Now()
		if err := event(); err != nil {
			return err
		}
		err := m.await(partitions)
		figures = append(figures, millisecondsOf(time.Since(start)))
		return err
	}
	if err := first.join(ctx, n); err != nil {
		return nil, err
	}
	if err := first.await(sharedPartitions); err != nil {
		return nil, err
	}
	if err := timeUntil(func() error { return second.join(ctx, n) }, &second, sharedPartitions/2); err != nil {
		return nil, err
	}
	if err := timeUntil(second.leave, &first, sharedPartitions); err != nil {
		return nil, err
	}

	alive, kill := context.WithCancel(ctx)
	var victim errgroup.Group
	victim.Go(func() error {
		if err := runCommand(n.command(alive, "consume", topicName, "--group", groupName)); alive.Err() == nil {
			first.stop()
			return errors.Join(errors.New("a member ended before it was killed"), err)
		}
		return nil
	})
	if err = first.await(sharedPartitions / 2); err == nil {
		err = timeUntil(func() error { kill(); return nil }, &first, sharedPartitions)
	}
	kill()
	return figures, cmp.Or(victim.Wait(), err)
}

// A member reads in the group, in the background.
type member struct {
	// reading counts the partitions that have given it a record since it was assigned them.
	reading atomic.Int64
	loop    *errgroup.Group // nil unless it has joined
	running context.Context
	stop    context.CancelFunc
}

func (m *member) join(ctx context.Context, n *leatNode) error {
	reading := map[int]bool{}
	consumer, err := n.Client.Consumer(ctx, topicName, client.Group(groupName), client.OnRevoked(func(partitions []int) {
		for _, partition := range partitions {
			delete(reading, partition)
		}
		m.reading.Store(int64(len(reading)))
	}))
	if err != nil {
		return err
	}
	ctx, m.stop = context.WithCancel(ctx)
	m.loop, m.running = errgroup.WithContext(ctx)
	m.loop.Go(func() error {
		for record, err := range consumer.Records(ctx) {
			if err == nil {
				reading[record.Partition] = true
				m.reading.Store(int64(len(reading)))
			} else if ctx.Err() == nil {
				return errors.Join(err, consumer.Close())
			}
		}
		return consumer.Close()
	})
	return nil
}

func (m *member) await(partitions int) (err error) {
	for err == nil && m.reading.Load() != int64(partitions) {
		err = pause(m.running, time.Millisecond)
	}
	return err
}

func (m *member) leave() error {
	if m.loop == nil {
		return nil
	}
	m.stop()
	return m.loop.Wait()
}
