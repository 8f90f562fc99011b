package agent

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/agent/spec"
	"github.com/leatstream/leat/internal/agent/state"
	"github.com/leatstream/leat/internal/wire"
)

const (
	// foldAtOnce bounds the records that are gathered for the store.
	foldAtOnce = 2048
	// troublePause keeps a topic that cannot be read to its end from being read without rest.
	troublePause = 5 * time.Second
)

var errDeleted = wire.DefinitionNotFound.Errorf("the agent type has been deleted")

// A fold keeps the store up with one type's topic.
type fold struct {
	catalog     *catalog
	name, topic string
	id          uint64
	life        context.Context
	cancel      context.CancelCauseFunc
	end         *question[int64]

	folded, skipped, rebuilds atomic.Int64

	// applying is held while the store is changed, which knows types only by name.
	applying sync.Mutex
	begun    bool // the store has some of the topic

	mu      sync.Mutex
	reached int64 // the store has all below this offset
	trouble error // why it gets no further
	moved   wire.Broadcast
}

func newFold(c *catalog, t spec.Type, id uint64) *fold {
	f := &fold{catalog: c, name: t.Name, topic: t.Topic(), id: id}
	f.life, f.cancel = context.WithCancelCause(c.Draining)
	f.end = newQuestion(f.askForEnd)
	return f
}

// stop returns once the fold can no longer touch the store.
func (f *fold) stop() {
	f.applying.Lock()
	defer f.applying.Unlock()
	f.cancel(errDeleted)
}

// askForEnd goes by the controllers' present word on who leads, so no deposed leader answers.
func (f *fold) askForEnd(ctx context.Context) (int64, error) {
	reader, err := f.catalog.reader.after(ctx, time.Time{})
	if err != nil {
		return 0, err
	}
	ends, err := reader.Admin().EndOffsets(ctx, f.topic)
	if err = f.confirm(ctx, err); err != nil {
		return 0, err
	}
	return ends[0], nil
}

// confirm takes the outcome of a call that named the topic, and fails if that was a namesake's.
func (f *fold) confirm(ctx context.Context, outcome error) error {
	if outcome != nil && !errors.Is(outcome, client.ErrTopicNotFound) {
		return outcome
	}
	if _, err := f.catalog.current.after(ctx, time.Now()); err != nil {
		return err
	}
	return cmp.Or(context.Cause(f.life), outcome)
}

// catchUp returns once the store has all that was committed before a moment.
func (f *fold) catchUp(ctx context.Context, moment time.Time) error {
	var end int64
	err := f.catalog.persist(ctx, func(ctx context.Context) (err error) {
		end, err = f.end.after(ctx, moment)
		return err
	})
	for err == nil {
		f.mu.Lock()
		reached, trouble, moved := f.reached, f.trouble, f.moved.Next()
		f.mu.Unlock()
		if reached >= end {
			return nil
		} else if trouble != nil {
			return wire.Unavailable.Errorf("cannot read topic %q: %v", f.topic, trouble)
		}
		select {
		case <-moved:
		case <-f.life.Done():
			err = context.Cause(f.life)
		case <-ctx.Done():
			err = context.Cause(ctx)
		}
	}
	return err
}

func (f *fold) report(reached int64, trouble error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.reached, f.trouble = reached, trouble
	f.moved.Wake()
}

// run reads the topic from its beginning, and again whenever it cannot go on.
func (f *fold) run() {
	for backoff := (wire.Backoff{}); f.life.Err() == nil; backoff.Wait(f.life) {
		err := f.read(f.life)
		switch log := f.catalog.Logger.With("type", f.name, "error", err); {
		case f.life.Err() != nil:
		case wire.Passing(err), errors.Is(err, client.ErrTopicNotFound): // the catalog will learn of that
			f.report(0, nil)
		case errors.Is(err, client.ErrOvertaken), errors.Is(err, client.ErrDiverged):
			log.Warn("reading an agent type's state again from its beginning")
			f.report(0, nil)
		default:
			log.Error("cannot read an agent type's state")
			f.report(0, err)
			wire.Pause(f.life, troublePause)
		}
	}
}

func (f *fold) read(ctx context.Context) error {
	reader, err := f.catalog.reader.after(ctx, time.Time{})
	if err != nil {
		return err
	}
	p := &pass{fold: f}
	consumer, err := reader.Consumer(ctx, f.topic, client.FromBeginning(), client.OnProgress(func(_ int, next int64) { p.reach(next) }))
	if err == nil {
		defer consumer.Close()
	}
	if err = f.confirm(ctx, err); err == nil && f.begun {
		err = p.beginRebuild(ctx)
	}
	if err != nil {
		return err
	}
	for record, err := range consumer.Records(ctx) {
		if err != nil {
			return err
		}
		if p.records = append(p.records, record); len(p.records) == foldAtOnce {
			p.reach(record.Offset + 1)
		}
	}
	return client.ErrClosed
}

// A pass is one reading of the topic. After the first, links are spared the history: the
// store keeps what it has until the pass is at the topic's end.
type pass struct {
	*fold
	records []client.Record
	rebuild *state.Rebuild
	goal    int64 // of the rebuild
}

func (p *pass) beginRebuild(ctx context.Context) (err error) {
	if p.goal, err = p.end.after(ctx, time.Now()); err == nil {
		p.rebuilds.Add(1)
		p.rebuild = p.catalog.store.Rebuild(p.name)
		p.reach(0)
	}
	return err
}

// reach folds in the records that have been gathered, which are all of those below next.
func (p *pass) reach(next int64) {
	p.applying.Lock()
	defer p.applying.Unlock()
	records := p.records
	defer clear(records) // they keep their batches alive
	if p.records = records[:0]; p.life.Err() != nil {
		return
	}
	p.folded.Add(int64(len(records)))
	if p.rebuild == nil {
		p.begun = true
		p.skipped.Add(int64(p.catalog.store.Apply(p.name, records)))
	} else if p.skipped.Add(int64(p.rebuild.Apply(records))); next >= p.goal {
		p.rebuild.Commit()
		p.rebuild = nil
	} else {
		return
	}
	p.report(next, nil)
}
