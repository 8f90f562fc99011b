package feed

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/agent/spec"
	"github.com/leatstream/leat/internal/agent/state"
	"github.com/leatstream/leat/internal/task"
)

const (
	// batchBytes is about how much of a feed's writes share a batch. One more write and a
	// place always fit in the megabyte by which a batch may exceed a topic's largest record.
	batchBytes = 256 << 10
	// recordOverhead is about what a record takes in a batch besides its key and value.
	recordOverhead = 8
	endLost        = -1
)

// errStateLost is for after a forced election. The ledger can still be used.
var errStateLost = errors.New("the state topic has lost writes of the feed")

// A ledger is a feed's side of the state topic. It gathers writes, and stores each batch
// of them together with a place, or not at all. One batch is on its way while the next fills.
type ledger struct {
	*task.Assignment
	topic, lane string
	placeKey    []byte
	producer    *client.Producer
	letters     *client.Producer // nil without a dead-letter topic

	gathered      *client.Bundle // nil while empty
	writes, bytes int
	lastBytes     int
	scratch       []byte

	sent       []client.Receipt // of the batch that is on its way
	sentWrites int
	latest     place // that was submitted
	failure    error // no place may be stored after a batch that was not

	// end is the offset after the last batch that was settled, or else endLost.
	end atomic.Int64
	// bookmark is latest's, for other goroutines.
	bookmark atomic.Pointer[string]
}

func openLedger(ctx context.Context, a *task.Assignment, topic string, lane spec.Lane) (_ *ledger, err error) {
	l := &ledger{Assignment: a, topic: topic, lane: lane.Name, placeKey: noteKey("feed", lane.Name)}
	// An attempt that gave up could leave a batch under way, to land among those of the next.
	if l.producer, err = a.Client.Producer(ctx, topic, client.KeepTrying()); err != nil {
		return nil, err
	}
	if letters := lane.Feed.OnError.DeadLetter; letters != "" {
		l.letters, err = a.Client.DeadLetterProducer(ctx, lane.Feed.Topic, letters)
	}
	return l, err
}

// close waits for the batch that is on its way, unless the task is stopping. The task's
// client frees the producers.
func (l *ledger) close(ctx context.Context) { _ = l.settle(ctx) }

func (l *ledger) hasWrites() bool { return l.writes > 0 }

func (l *ledger) full() bool { return l.bytes >= batchBytes }

// add refuses only a write that is too large for the topic, which leaves the batch as it was.
func (l *ledger) add(ctx context.Context, w state.Write) error {
	return l.addWrite(ctx, w.RecordIn(&l.scratch))
}

func (l *ledger) addWrite(ctx context.Context, record client.Record) error {
	if err := l.addRecord(ctx, record); err != nil {
		return err
	}
	l.writes++
	return nil
}

func (l *ledger) addRecord(ctx context.Context, record client.Record) (err error) {
	if l.gathered == nil {
		if l.gathered, err = l.producer.NewBundle(client.BundleOptions{SizeHint: min(l.lastBytes, batchBytes)}); err != nil {
			return err
		}
	}
	if err := l.gathered.Add(ctx, &record); err != nil {
		return err
	}
	l.bytes += len(record.Key) + len(record.Value) + recordOverhead
	return nil
}

// post queues a record's dead letter, if the feed has a topic for them.
func (l *ledger) post(ctx context.Context, refusal *client.RecordError) error {
	if l.letters == nil {
		return nil
	}
	if err := l.letters.Send(ctx, refusal.DeadLetter()); err != nil {
		return fmt.Errorf("%v; its dead letter could not be written: %w", describe(refusal), err)
	}
	return nil
}

// submit sends off the gathered writes and the place after them, unless neither is news.
func (l *ledger) submit(ctx context.Context, p place) error {
	if err := l.settle(ctx); err != nil || !l.hasWrites() && p == l.latest {
		return err
	}
	if l.letters != nil {
		if err := l.letters.Flush(ctx); err != nil {
			l.failure = fmt.Errorf("dead letters could not be written: %w", err)
			return l.failure
		}
	}
	if l.failure = l.addRecord(ctx, client.Record{Key: l.placeKey, Value: p.encode()}); l.failure != nil {
		return l.failure
	}
	l.sent, l.sentWrites, l.latest = l.gathered.Submit(ctx), l.writes, p
	l.bookmark.Store(&p.bookmark)
	l.gathered, l.writes, l.bytes, l.lastBytes = nil, 0, 0, l.bytes
	return nil
}

// settle waits for the batch that is on its way.
func (l *ledger) settle(ctx context.Context) error {
	for _, receipt := range l.sent {
		first, err := receipt.Wait(ctx)
		if err != nil {
			l.failure = fmt.Errorf("its writes could not be stored: %w", err)
			break
		}
		if before := l.end.Swap(first + int64(l.sentWrites) + 1); first < before || before == endLost {
			l.end.Store(endLost)
		}
		l.Progress.Out.Add(int64(l.sentWrites))
	}
	if l.sent = nil; l.failure == nil && l.end.CompareAndSwap(endLost, 0) {
		return errStateLost
	}
	return l.failure
}

// checkEnd has the next settle report a loss that no write has shown. Any goroutine may call it.
func (l *ledger) checkEnd(ctx context.Context) {
	stored := l.end.Load()
	if ends, err := l.Client.Admin().EndOffsets(ctx, l.topic); err == nil && ends[0] < stored {
		l.end.CompareAndSwap(stored, endLost)
	}
}
