package cli_test

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/leatstream/leat/client"
)

var crashSeed = flag.Uint64("crash.seed", 1, "the seed of TestKillLoop's schedule and records")

const (
	kills           = 20
	crashPartitions = 3
)

// TestKillLoop kills a server again and again under a producer and a consumer.
// The page cache survives kill -9, so this tests recovery and retries, not syncs.
func TestKillLoop(t *testing.T) {
	t.Parallel()
	t.Logf("-crash.seed=%d", *crashSeed)
	s, link, dir := newShell(t), newLink(t), t.TempDir()
	server, node := s.server("--data-dir", dir)
	link.leadTo(node.Addr)
	s.setenv("LEAT_CLUSTER", link.address())
	s.run("topic", "create", "t", "-p", strconv.Itoa(crashPartitions), "--segment-size", "1MiB")
	c := connect(t, link.address())
	load := startLoad(t, c)

	random := rand.New(rand.NewPCG(*crashSeed, 0))
	for range kills {
		load.awaitAcknowledged(1 + random.Int64N(3000))
		link.leadTo("")
		server.kill()
		if random.IntN(4) == 0 { // and again, in the middle of its start
			s.serverCommand("--data-dir", dir).start().kill()
		}
		server, node = s.server("--data-dir", dir)
		link.leadTo(node.Addr)
	}
	load.awaitAcknowledged(1)
	load.finish()

	if listed := s.run("topic", "list"); !strings.Contains(listed, "\nt ") {
		t.Errorf("the topic is gone:\n%s", listed)
	}
	var stored ledger
	consumer, err := c.Consumer(t.Context(), "t", client.FromBeginning(), client.StopAtEnd())
	check(t, err)
	for record, err := range consumer.Records(t.Context()) {
		check(t, err)
		check(t, stored.enterRecord(record))
	}
	load.acknowledged.wantSame(t, "the follower saw", &load.followed)
	load.acknowledged.wantSame(t, "the topic holds", &stored)
	t.Logf("%d records", stored.total.Load())
}

// A ledger has the numbers of each partition's records, by offset.
type ledger struct {
	numbers [crashPartitions][]int
	total   atomic.Int64
}

// enter refuses a gap in the offsets, and a number that is repeated or out of order.
func (l *ledger) enter(partition int, offset int64, number int) error {
	numbers := l.numbers[partition]
	if offset != int64(len(numbers)) || offset > 0 && number <= numbers[offset-1] {
		return fmt.Errorf("partition %d has record %d at offset %d, after %d records that end with %v",
			partition, number, offset, len(numbers), numbers[max(0, len(numbers)-1):])
	}
	l.numbers[partition] = append(numbers, number)
	l.total.Add(1)
	return nil
}

func (l *ledger) enterRecord(record client.Record) error {
	number, err := strconv.Atoi(string(record.Key))
	if err != nil || !bytes.Equal(record.Value, crashRecord(number).Value) {
		return fmt.Errorf("partition %d has a record that was never sent at offset %d", record.Partition, record.Offset)
	}
	return l.enter(record.Partition, record.Offset, number)
}

func (l *ledger) wantSame(t *testing.T, who string, other *ledger) {
	for partition, numbers := range l.numbers {
		if !slices.Equal(numbers, other.numbers[partition]) {
			t.Errorf("partition %d: %d records were acknowledged, but %s %d or others", partition, len(numbers), who, len(other.numbers[partition]))
		}
	}
}

// crashRecord is mostly small enough for the journal, and now and then too large for it.
func crashRecord(number int) client.Record {
	key := []byte(strconv.Itoa(number))
	repeats := rand.New(rand.NewPCG(*crashSeed, uint64(number))).IntN(2000)
	if repeats > 0 {
		repeats %= 40
	} else {
		repeats = 50_000
	}
	return client.Record{Key: key, Value: bytes.Repeat(key, repeats)}
}

// A load is a producer and a follower that run until finish.
type load struct {
	t                      *testing.T
	acknowledged, followed ledger
	stopping, collected    atomic.Bool
	consumer               *client.Consumer
	workers                *errgroup.Group
	ctx                    context.Context
}

func startLoad(t *testing.T, c *client.Client) *load {
	l := &load{t: t}
	l.workers, l.ctx = errgroup.WithContext(t.Context())
	producer, err := c.Producer(l.ctx, "t")
	check(t, err)
	l.consumer, err = c.Consumer(l.ctx, "t", client.FromBeginning())
	check(t, err)

	receipts := make(chan client.Receipt, 2000)
	l.workers.Go(func() error { return l.submit(producer, receipts) })
	l.workers.Go(func() error { return l.collect(receipts) })
	l.workers.Go(l.follow)
	return l
}

func (l *load) submit(producer *client.Producer, receipts chan<- client.Receipt) error {
	defer close(receipts)
	for number := 0; !l.stopping.Load(); number++ {
		receipt, err := producer.Submit(l.ctx, crashRecord(number))
		if err != nil {
			return err
		}
		select {
		case receipts <- receipt:
		case <-l.ctx.Done():
		}
	}
	return producer.Close(l.ctx)
}

func (l *load) collect(receipts <-chan client.Receipt) error {
	defer l.collected.Store(true)
	number := 0
	for receipt := range receipts {
		offset, err := receipt.Wait(l.ctx)
		if err == nil {
			err = l.acknowledged.enter(receipt.Partition, offset, number)
		}
		if err != nil {
			return err
		}
		number++
	}
	return nil
}

func (l *load) follow() error {
	for record, err := range l.consumer.Records(l.ctx) {
		if errors.Is(err, client.ErrClosed) {
			break
		}
		if err == nil {
			err = l.followed.enterRecord(record)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (l *load) awaitAcknowledged(more int64) {
	l.t.Helper()
	goal := l.acknowledged.total.Load() + more
	l.await("more acknowledgements", func() bool { return l.acknowledged.total.Load() >= goal })
}

// finish returns once every record is acknowledged and the follower has caught up.
func (l *load) finish() {
	l.t.Helper()
	l.stopping.Store(true)
	l.await("the follower", func() bool { return l.collected.Load() && l.followed.total.Load() >= l.acknowledged.total.Load() })
	l.consumer.Close()
	check(l.t, l.workers.Wait())
}

func (l *load) await(what string, condition func() bool) {
	l.t.Helper()
	if !eventually(func() bool { return condition() || l.ctx.Err() != nil }) {
		l.t.Fatalf("gave up waiting for %s", what)
	}
	check(l.t, context.Cause(l.ctx))
}
