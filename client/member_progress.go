package client

import (
	"maps"
	"slices"
	"sync/atomic"

	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

// progress is how far the loop has got. A position is first passed, when the loop is
// done with the records before it; then finished, when ManualCommit and BeforeCommit
// allow; then stored.
type progress struct {
	reading delivery
	// latest changes with each record yielded, at the cost of one store. It is the
	// record's offset, unless the chain makes that too little to know.
	latest   atomic.Int64
	released int64 // latest, when its record was last passed

	// These are for chains that fan out or show their total.
	before, after point // the latest record
	midSource     bool  // its source has more outputs

	passed   map[*hold]*leatv1.Position
	flushErr error // from BeforeCommit; nothing is finished after it
}

// A point is an offset inside a delivery, with the total that the outputs below it show.
type point struct {
	offset int64
	total  []byte
}

func (d *delivery) hold() *hold {
	if d.sub == nil {
		return nil
	}
	return d.sub.hold
}

// needMoreThanOffset reports whether a record's offset is too little to make a position from.
func (m modules) needMoreThanOffset() bool { return m.fanOut() || m.showTotal() }

// beginLocked notes that the loop is about to read a delivery, which may be none.
func (m *member) beginLocked(d delivery) {
	start := d.start.GetOffset()
	m.reading, m.released = d, start-1
	m.latest.Store(m.released)
	m.before, m.after, m.midSource = point{offset: start}, point{offset: start}, false
}

// noteOutput notes that the loop is about to yield a record of a chain that fans out or
// shows its total.
func (m *member) noteOutput(record *Record, fanOut, showTotal bool) {
	midSource := fanOut && m.cursor.continues(record.Offset)
	m.mu.Lock()
	defer m.mu.Unlock()
	m.latest.Add(1)
	if m.before, m.midSource = m.after, midSource; !midSource {
		m.after.offset = record.Offset + 1
		if showTotal && record.Value != nil {
			m.after.total = slices.Clone(record.Value) // the application may change its own
		}
	}
}

// inHandLocked reports whether the latest record has been yielded and not passed.
func (m *member) inHandLocked() bool { return m.latest.Load() != m.released }

// pointsLocked returns the points without and with the record that latest stands for.
func (m *member) pointsLocked(latest int64) (before, after point) {
	if m.modules.needMoreThanOffset() {
		return m.before, m.after
	}
	return point{offset: latest}, point{offset: latest + 1}
}

// yieldedLocked is the offset after the delivery's records so far, or zero if there are none.
func (m *member) yieldedLocked() int64 {
	_, after := m.pointsLocked(m.latest.Load())
	if after.offset == m.reading.start.GetOffset() {
		return 0
	}
	return after.offset
}

// passLocked passes the records yielded so far, with or without the latest.
func (m *member) passLocked(withLatest bool) {
	h := m.reading.hold()
	if h == nil || h.stopped {
		return
	}
	latest := m.latest.Load()
	reached, after := m.pointsLocked(latest)
	if withLatest {
		reached, m.released = after, latest
	}
	if reached.offset > m.reading.start.GetOffset() {
		h.yielded = max(h.yielded, reached.offset)
		m.reachLocked(h, m.modules.within(&m.reading, reached.offset, reached.total))
	}
}

// finishDeliveryLocked passes the rest of a delivery that has no more records.
func (m *member) finishDeliveryLocked() {
	if h := m.reading.hold(); h != nil && !h.stopped {
		m.reachLocked(h, m.reading.end)
	}
	if m.reading.last {
		m.chores.Raise() // others may be waiting for this
	}
}

func (m *member) reachLocked(h *hold, position *leatv1.Position) {
	if position.GetOffset() > max(h.finished.GetOffset(), m.passed[h].GetOffset()) {
		m.passed[h] = position
	}
}

// catchUpLocked finishes all that needs no word from the application.
func (m *member) catchUpLocked() {
	m.passLocked(false)
	if !m.settings.manual && m.settings.beforeCommit == nil {
		m.finishLocked(m.passed)
	}
}

func (m *member) finishLocked(positions map[*hold]*leatv1.Position) {
	for h, position := range positions {
		if !h.stopped && position.GetOffset() > h.finished.GetOffset() {
			h.finished = position
		}
		if m.passed[h] == position {
			delete(m.passed, h)
		}
	}
}

// finish has BeforeCommit flush what is passed, which is then finished.
func (m *member) finish() error {
	m.mu.Lock()
	passed, err := maps.Clone(m.passed), m.flushErr
	m.mu.Unlock()
	if flush := m.settings.beforeCommit; flush != nil && err == nil && len(passed) > 0 {
		err = flush()
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.flushErr = err; err == nil {
		m.finishLocked(passed)
	} else {
		m.alert()
	}
	return err
}

// flush is finish, where the loop is to do that unasked.
func (m *member) flush() error {
	if m.settings.manual || m.settings.beforeCommit == nil {
		return m.unflushed()
	}
	return m.finish()
}

func (m *member) unflushed() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.flushErr
}
