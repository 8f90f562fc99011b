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
	headway headway
	moved   wire.Broadcast
}

// A headway is how far a fold has got.
type headway struct {
	reached int64 // the store has all below this offset
	trouble error // why it gets no further
	// doubt is when it last began again or passed a gap. An end that was asked for earlier proves
	// nothing: it may have been lost, or compaction may have removed writes for ones beyond it.
	doubt time.Time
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
	before, _ := f.progress()
	ends, err := reader.Admin().EndOffsets(ctx, f.topic)
	if err = f.confirm(ctx, err); err != nil {
		return 0, err
	}
	if ends[0] < before.reached { // the fold has yet to learn of a forced election
		return 0, wire.Unavailable.Errorf("topic %q has lost records that this node has read", f.topic)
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

// endAfter returns where the topic ended at some time after a moment.
func (f *fold) endAfter(ctx context.Context, moment time.Time) (end int64, err error) {
	err = f.catalog.persist(ctx, func(ctx context.Context) (err error) {
		end, err = f.end.after(ctx, moment)
		return err
	})
	return end, err
}

// catchUp returns once the store has all that was committed before a moment.
func (f *fold) catchUp(ctx context.Context, moment time.Time) error {
	end, err := f.endAfter(ctx, moment)
	for err == nil {
		switch now, moved := f.progress(); {
		case now.trouble != nil:
			return wire.Unavailable.Errorf("cannot read topic %q: %v", f.topic, now.trouble)
		case now.doubt.After(moment):
			moment = now.doubt
			end, err = f.endAfter(ctx, moment)
		case now.reached >= end:
			return nil
		default:
			err = await(ctx, f.life, moved)
		}
	}
	return err
}

func (f *fold) progress() (now headway, moved <-chan struct{}) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.headway, f.moved.Next()
}

func (f *fold) report(now headway) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.headway = now
	f.moved.Wake()
}
