package agent

import (
	"context"
	"errors"
	"time"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/agent/state"
	"github.com/leatstream/leat/internal/wire"
)

const (
	// foldAtOnce bounds the records that are gathered for the store.
	foldAtOnce = 2048
	// troublePause keeps a topic that cannot be read to its end from being read without rest.
	troublePause = 5 * time.Second
)

// run reads the topic from its beginning, and again whenever it cannot go on.
func (f *fold) run() {
	for backoff := (wire.Backoff{}); f.life.Err() == nil; backoff.Wait(f.life) {
		err := f.read(f.life)
		again := headway{doubt: time.Now()}
		switch log := f.catalog.Logger.With("type", f.name, "error", err); {
		case f.life.Err() != nil:
			return
		case wire.Passing(err), errors.Is(err, client.ErrTopicNotFound): // the catalog will learn of that
		case errors.Is(err, client.ErrOvertaken), errors.Is(err, client.ErrDiverged):
			log.Warn("reading an agent type's state again from its beginning")
		default:
			log.Error("cannot read an agent type's state")
			again.trouble = err
		}
		if f.report(again); again.trouble != nil {
			wire.Pause(f.life, troublePause)
		}
	}
}

func (f *fold) read(ctx context.Context) error {
	reader, err := f.catalog.reader.after(ctx, time.Time{})
	if err != nil {
		return err
	}
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	p := &pass{fold: f, doubt: time.Now()}
	reach := func(_ int, next int64) {
		if err := p.reach(ctx, next); err != nil {
			fail(err)
		}
	}
	consumer, err := reader.Consumer(ctx, f.topic, client.FromBeginning(), client.OnProgress(reach))
	if err == nil {
		defer consumer.Close()
	}
	if err = f.confirm(ctx, err); err == nil && f.begun {
		p.rebuilds.Add(1)
		p.rebuild = f.catalog.store.Rebuild(f.name)
		err = p.reach(ctx, 0)
	}
	if err != nil {
		return err
	}
	for record, err := range consumer.Records(ctx) {
		if err != nil {
			return err
		}
		if p.records = append(p.records, record); len(p.records) == foldAtOnce {
			reach(0, record.Offset+1)
		}
	}
	return client.ErrClosed
}

// A pass is one reading of the topic. After the first, links are spared the history: the
// store keeps what it has until the pass is at the topic's end.
type pass struct {
	*fold
	records []client.Record
	next    int64
	doubt   time.Time // as in a headway

	rebuild *state.Rebuild
	// goal is the rebuild's: an end that was asked for after goalSince.
	goal      int64
	goalSince time.Time
}

// reach folds in the records that have been gathered, which are all of those below next.
func (p *pass) reach(ctx context.Context, next int64) error {
	if next-p.next > int64(len(p.records)) {
		p.doubt = time.Now()
	}
	if p.next = next; p.rebuild != nil && next >= p.goal && p.doubt.After(p.goalSince) {
		goal, err := p.endAfter(ctx, p.doubt)
		if err != nil {
			return err
		}
		p.goal, p.goalSince = goal, p.doubt
	}
	p.apply()
	return nil
}

func (p *pass) apply() {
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
	} else if p.skipped.Add(int64(p.rebuild.Apply(records))); p.next >= p.goal {
		p.rebuild.Commit()
		p.rebuild = nil
	} else {
		return
	}
	p.report(headway{reached: p.next, doubt: p.doubt})
}
