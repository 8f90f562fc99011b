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
