package sc

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/sc/policy"
	"github.com/leatstream/leat/sc/store"
)

const (
	// A batch is closed at either of these.
	maxBatchEntries = 1024
	maxBatchBytes   = 128 << 10
	// Commits gather for a time after each batch. It grows with the members, so that a
	// lone one hardly waits and a thousand cost five raft entries a second.
	gatherPerMember = time.Millisecond
	maxGather       = 200 * time.Millisecond
)

// A coordinator makes all changes for consumers' members during one spell, in batches.
type coordinator struct {
	*Controller
	spell      context.Context
	entries    chan *entry
	attendance *attendance
	reviewed   uint64 // the last revision at which no consumer was behind its topic
}

// An entry is one change in a batch.
type entry struct {
	decide func(*policy.Ledger) error
	bytes  int
	urgent bool       // a partition may be waiting for it
	done   chan error // nil if nobody waits
}

// duty is an entry of the coordinator's own.
func duty(decide func(*policy.Ledger) error) *entry { return &entry{decide: decide, urgent: true} }

func newCoordinator(spell context.Context, c *Controller) *coordinator {
	return &coordinator{Controller: c, spell: spell, entries: make(chan *entry), attendance: newAttendance()}
}

// submit returns once an entry is in the raft log, or is refused.
func (co *coordinator) submit(ctx context.Context, e *entry) error {
	e.done = make(chan error, 1)
	select {
	case co.entries <- e:
	case <-co.spell.Done():
		return co.deposed()
	case <-ctx.Done():
		return wire.Unavailable.Errorf("the call ended while it waited for other changes: %v", context.Cause(ctx))
	}
	select {
	case err := <-e.done:
		return err
	case <-ctx.Done():
		return wire.OutcomeUnknown.Errorf("the controller may or may not have made the change: %v", context.Cause(ctx))
	}
}

// run answers every entry that it takes, and ends with the spell.
func (co *coordinator) run() {
	_ = co.commit(co.spell, func(*store.Txn) {}) // waits for any batch that the last spell abandoned
	co.attendance.load(co.store.View())
	ticker := time.NewTicker(memberTick)
	defer ticker.Stop()
	for co.spell.Err() == nil {
		co.write(co.gather(ticker.C))
	}
}

// gather returns the next batch.
func (co *coordinator) gather(ticks <-chan time.Time) (batch []*entry) {
	pause := time.After(min(time.Duration(co.attendance.count())*gatherPerMember, maxGather))
	due, bytes := false, 0
	add := func(entries ...*entry) {
		for _, e := range entries {
			batch, bytes, due = append(batch, e), bytes+e.bytes, due || e.urgent
		}
	}
	for len(batch) < maxBatchEntries && bytes < maxBatchBytes {
		if due && len(batch) > 0 {
			select {
			case e := <-co.entries: // those that are waiting come along
				add(e)
				continue
			default:
				return batch
			}
		}
		select {
		case e := <-co.entries:
			add(e)
		case <-pause:
			due = true
		case <-ticks:
			add(co.attendance.tick(co.cfg.Logger)...)
			add(co.review()...)
		case <-co.spell.Done():
			return batch
		}
	}
	return batch
}

// write commits a batch in one transaction or, if that is too large, in halves.
func (co *coordinator) write(batch []*entry) {
	var changed []*leatv1.ConsumerRef
	refusals := make([]error, len(batch))
	err := co.commit(co.spell, func(txn *store.Txn) {
		ledger := policy.NewLedger(txn, time.Now().UnixMilli())
		for i, e := range batch {
			refusals[i] = e.decide(ledger)
		}
		changed = ledger.Close()
	})
	if half := len(batch) / 2; half > 0 && errors.Is(err, wire.TooLarge) {
		co.write(batch[:half])
		co.write(batch[half:])
		return
	}
	co.attendance.refresh(co.store.View(), changed...)
	for i, e := range batch {
		if e.done != nil {
			e.done <- cmp.Or(err, refusals[i])
		}
	}
}

// review follows the topics: it dismisses the members of one that has gone, and returns
// the entries that share out new partitions.
func (co *coordinator) review() (entries []*entry) {
	view := co.store.View()
	if view.Revision() == co.reviewed {
		return nil
	}
	outdated := co.attendance.outdated(view)
	if len(outdated) == 0 {
		co.reviewed = view.Revision()
	}
	co.attendance.refresh(view, outdated...)
	for _, ref := range outdated {
		entries = append(entries, duty(func(l *policy.Ledger) error { return l.Reassign(ref) }))
	}
	return entries
}
