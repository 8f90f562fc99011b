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
	"github.com/leatstream/leat/internal/wire"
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
