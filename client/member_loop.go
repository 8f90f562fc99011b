package client

import (
	"cmp"
	"context"
	"errors"
	"slices"
)

// alert has the loop call attend at its next chance.
func (m *member) alert() {
	m.attention.Store(true)
	m.arrived.Raise()
}

// deliver is Consumer.deliver, with a note of what is finished.
func (m *member) deliver(ctx context.Context, yield func(Record, error) bool) error {
	again, err := m.beginLoop(ctx)
	if err != nil {
		return err
	}
	defer m.endLoop()
	defer context.AfterFunc(ctx, m.alert)()
	if !again || yield(m.record, nil) {
		for m.yieldRecords(yield) {
			if err := m.moveOn(ctx); err != nil {
				return cmp.Or(m.flush(), err)
			}
		}
	}
	m.pass(false)
	_ = m.flush() // Close returns it, as does the next loop
	return nil
}

// beginLoop reports whether the last loop left a record unfinished.
func (m *member) beginLoop(ctx context.Context) (unfinished bool, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.closing {
		return false, ErrClosed
	}
	err = cmp.Or(context.Cause(ctx), m.flushErr)
	m.looping = err == nil
	h := m.reading.hold()
	return h != nil && !h.stopped && m.inHandLocked(), err
}

func (m *member) endLoop() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.looping = false
	if h := m.reading.hold(); h != nil && h.revoked() {
		m.chores.Raise()
	}
}

func (m *member) pass(withLatest bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.passLocked(withLatest)
}

// yieldRecords goes on until the delivery is used up or something needs attention.
// It reports false after a break.
func (m *member) yieldRecords(yield func(Record, error) bool) bool {
	cursor, record := &m.cursor, &m.record
	fanOut, showTotal := m.modules.fanOut(), m.modules.showTotal()
	for (!m.attention.Load() || m.mustFinishSource()) && cursor.next(record) {
		if fanOut || showTotal {
			m.noteOutput(record, fanOut, showTotal)
		} else {
			m.latest.Store(record.Offset)
		}
		if !yield(*record, nil) {
			return false
		}
	}
	return true
}

// mustFinishSource reports whether a pause would split a record's outputs between two readers.
func (m *member) mustFinishSource() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.midSource && !m.reading.hold().stopped
}

// moveOn does the next thing that is due between two records.
func (m *member) moveOn(ctx context.Context) error {
	m.pass(true)
	if m.attention.Load() {
		return m.attend(ctx)
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	found, err := m.nextDelivery(ctx)
	if errors.Is(err, errEnd) {
		return cmp.Or(m.flushDeadLetters(ctx), err)
	}
	if !found && err == nil {
		if err = m.flush(); err == nil {
			m.idle(ctx)
		}
	}
	return err
}

// attend flushes, gives up the partitions that are to move, and announces new ones.
func (m *member) attend(ctx context.Context) error {
	m.attention.Store(false)
	if err := cmp.Or(m.flush(), context.Cause(ctx)); err != nil {
		m.attention.Store(true) // for the next loop
		return err
	}
	if m.settings.beforeCommit != nil {
		m.chores.Raise()
	}
	m.giveUp((*hold).revoked)

	m.mu.Lock()
	if h := m.reading.hold(); h == nil || h.stopped {
		m.cursor = cursor{}
		m.beginLocked(delivery{})
	}
	// A partition that was lost just now, and is back, must be reported as lost first.
	gained := m.holdsLocked(func(h *hold) bool { return h.sub != nil && !h.announced && !h.revoked() && len(m.unreported) == 0 })
	for _, h := range gained {
		h.announced = true
	}
	m.mu.Unlock()
	if len(gained) > 0 && m.settings.onAssigned != nil {
		m.settings.onAssigned(partitionsOf(gained))
	}
	return nil
}

// giveUp tells the application of the partitions that are lost or leaving, and then
// stops those that are leaving.
func (m *member) giveUp(leaving func(*hold) bool) {
	m.mu.Lock()
	holds := m.holdsLocked(func(h *hold) bool { return h.announced && !h.reported && leaving(h) })
	partitions := slices.Concat(m.unreported, partitionsOf(holds))
	m.unreported = nil
	for _, h := range holds {
		h.reported = true
	}
	m.mu.Unlock()
	if len(partitions) > 0 && m.settings.onRevoked != nil {
		slices.Sort(partitions)
		m.settings.onRevoked(partitions)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, h := range holds {
		m.stopLocked(h)
	}
}
