package feed

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/agent/spec"
	"github.com/leatstream/leat/internal/chains"
	"github.com/leatstream/leat/internal/task"
)

// placePeriod is how often a feed stores a place that has moved without a write, as under a filter.
const placePeriod = time.Second

// A feed is one attempt at a feed's task.
type feed struct {
	*task.Assignment
	source *spec.Feed
	mapper *mapper
	ledger *ledger

	consumer *client.Consumer
	place    place
	scratch  []byte
}

func (f *feed) run(ctx context.Context, stateTopic string) (err error) {
	if f.ledger, err = openLedger(ctx, f.Assignment, stateTopic, f.mapper.lane); err != nil {
		return err
	}
	defer f.ledger.close(ctx)
	if f.place, err = f.ledger.takeOver(ctx); err != nil {
		return err
	}
	defer f.watch(ctx)()
	for {
		err := f.follow(ctx)
		if err == nil {
			if err = f.sweep(ctx); err != nil && !errors.Is(err, errStateLost) {
				return err
			}
		}
		switch {
		case err == nil:
		case errors.Is(err, errStateLost):
			f.startOver("had records whose writes the state topic has lost")
		case errors.Is(err, client.ErrOtherTopic):
			f.startOver("was deleted and created again")
		case errors.Is(err, client.ErrDiverged):
			f.startOver("lost records that the feed had read")
		case errors.Is(err, client.ErrOvertaken):
			if f.startOver("dropped tombstones that the feed had yet to read"); f.mapper.byKey() {
				f.place.staleBelow = max(f.ledger.end.Load(), 0)
			}
		default:
			return err
		}
	}
}

// startOver is for a place that the source no longer has.
func (f *feed) startOver(why string) {
	f.Progress.Note(fmt.Errorf("topic %q %s, so it was read from its beginning", f.source.Topic, why))
	f.place = place{}
}

// follow goes on from the place. It returns nil once a sweep is due.
func (f *feed) follow(ctx context.Context) (err error) {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	options := append(f.source.OnError.ConsumerOptions(f.skipped),
		client.FromBeginning(), client.Bookmarks(), client.Chain(f.source.Steps...), client.SkipRemoved(f.removed),
		client.OnModuleLog(func(module, line string) { f.Logger.Info(line, "module", module) }),
		client.OnIdle(func() {
			if f.ledger.hasWrites() {
				if err := f.store(ctx, f.consumer.AppendBookmark); err != nil {
					fail(err)
				}
			}
		}))
	if f.place.bookmark != "" {
		options = append(options, client.FromBookmark(f.place.bookmark))
	}
	if f.place.staleBelow > 0 {
		options = append(options, client.StopAtEnd())
	}
	if f.consumer, err = f.Client.Consumer(ctx, f.source.Topic, options...); err != nil {
		return err
	}
	defer f.consumer.Close()
	f.Progress.Running()
	for more := true; more && err == nil; {
		more, err = f.followAWhile(ctx)
	}
	if refusal, ok := errors.AsType[*client.RecordError](err); ok {
		f.measureLag(ctx) // this attempt may have been too short for watch
		return f.explain(refusal)
	}
	return err
}

// followAWhile returns with all that it has read stored, or else with the failure to store it.
func (f *feed) followAWhile(ctx context.Context) (more bool, ended error) {
	while, cancel := context.WithTimeout(ctx, placePeriod)
	defer cancel()
	for record, err := range f.consumer.Records(while) {
		if err != nil {
			if more = errors.Is(err, context.Cause(while)); !more {
				ended = err
			}
			break
		}
		if err := f.take(ctx, &record); err != nil {
			return false, cmp.Or(f.store(ctx, f.consumer.AppendBookmarkBefore), err)
		}
		if f.ledger.full() {
			if err := f.submit(ctx, f.consumer.AppendBookmark); err != nil {
				return false, err
			}
		}
	}
	return more, cmp.Or(context.Cause(ctx), f.store(ctx, f.consumer.AppendBookmark), ended)
}

func (f *feed) take(ctx context.Context, record *client.Record) error {
	f.Progress.In.Add(1)
	write, reason := f.mapper.write(record)
	if reason == nil {
		reason = f.ledger.add(ctx, write)
	}
	if reason == nil {
		return nil
	}
	refusal := &client.RecordError{
		Module: "the feed", Topic: f.source.Topic, Partition: record.Partition, Offset: record.Offset, Reason: reason.Error(), Record: *record,
	}
	if f.source.OnError == (chains.OnError{}) {
		return refusal
	}
	if err := f.ledger.post(ctx, refusal); err != nil {
		return err
	}
	f.count(refusal)
	return nil
}

// submit sends off the writes so far, with the place after them.
func (f *feed) submit(ctx context.Context, appendBookmark func([]byte) []byte) error {
	f.scratch = appendBookmark(f.scratch[:0])
	f.place.bookmark = string(f.scratch)
	return f.ledger.submit(ctx, f.place)
}

// store is submit, and waits for the outcome.
func (f *feed) store(ctx context.Context, appendBookmark func([]byte) []byte) error {
	if err := f.submit(ctx, appendBookmark); err != nil {
		return err
	}
	return f.ledger.settle(ctx)
}

// skipped is told of a record that a module has refused.
func (f *feed) skipped(refusal *client.RecordError) {
	f.Progress.In.Add(1)
	f.count(refusal)
}

func (f *feed) count(refusal *client.RecordError) {
	if f.source.OnError.DeadLetter != "" {
		f.Progress.DeadLettered.Add(1)
	} else {
		f.Progress.Skipped.Add(1)
	}
	f.Progress.Note(describe(refusal))
}

// removed goes on whatever on-error says: to stop would bring no record back.
func (f *feed) removed(partition int, from, to int64) {
	f.Progress.Skipped.Add(to - from)
	f.Progress.Note(fmt.Errorf("offsets %d to %d of %s/%d were removed before the feed had them", from, to-1, f.source.Topic, partition))
}

func (f *feed) explain(refusal *client.RecordError) error {
	return fmt.Errorf("%w; create the type with on-error to skip such records, or go past this one with `leat topic truncate %s --partition %d --before %d`",
		describe(refusal), refusal.Topic, refusal.Partition, refusal.Offset+1)
}

func describe(e *client.RecordError) error {
	return fmt.Errorf("%s refused the record at offset %d of %s/%d: %.300s", e.Module, e.Offset, e.Topic, e.Partition, e.Reason)
}
