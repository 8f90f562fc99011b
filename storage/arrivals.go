package storage

import (
	"slices"
	"sort"
	"time"
)

// arrivalPrecision bounds how much younger than it is a record may seem: by its
// age divided by this, or by a second.
const arrivalPrecision = 8

// An arrival says that the records below end had all come by a time.
type arrival struct {
	end  int64
	unix int64 // seconds
}

// An arrivalTable says when a log took its records, whatever times those bear.
// Both columns rise. Old rows are merged, so a year of writing takes some 150.
type arrivalTable []arrival

func unixCeiling(t time.Time) int64 { return t.Add(time.Second - 1).Unix() }

// with returns the table, changed in place, after the log has reached end. A clock
// that goes back makes no record older than those before it.
func (t arrivalTable) with(end, unix int64) arrivalTable {
	last := len(t) - 1
	switch {
	case last >= 0 && end <= t[last].end:
		return t
	case last >= 0 && unix <= t[last].unix:
		t[last].end = end
		return t
	}
	kept := t[:0]
	for i, row := range t {
		if i == 0 || i == last || t[i+1].unix-kept[len(kept)-1].unix > (unix-t[i+1].unix)/arrivalPrecision {
			kept = append(kept, row)
		}
	}
	return append(kept, arrival{end, unix})
}

// find returns the row of the record at offset, or the table's length.
func (t arrivalTable) find(offset int64) int {
	return sort.Search(len(t), func(i int) bool { return t[i].end > offset })
}

// within returns a copy of what describes the offsets from start up to end.
func (t arrivalTable) within(start, end int64) arrivalTable {
	if start >= end {
		return nil
	}
	rows := slices.Clone(t[t.find(start):min(t.find(end-1)+1, len(t))])
	if last := len(rows) - 1; last >= 0 {
		rows[last].end = min(rows[last].end, end)
	}
	return rows
}

func (t arrivalTable) encode(e *encoder) {
	e.count(len(t))
	var before arrival
	for _, row := range t {
		e.ints(row.end-before.end, row.unix-before.unix)
		before = row
	}
}

func decodeArrivals(d *decoder) arrivalTable {
	var row arrival
	return decodeList(d, func(d *decoder) arrival {
		row = arrival{row.end + d.int(), row.unix + d.int()}
		return row
	})
}

// ArrivedAt returns a time by which the log had taken the record at offset, or
// the zero time if it has yet to.
func (l *Log) ArrivedAt(offset int64) time.Time {
	l.mu.Lock()
	defer l.mu.Unlock()
	if i := l.arrivals.find(offset); i < len(l.arrivals) {
		return time.Unix(l.arrivals[i].unix, 0)
	}
	return time.Time{}
}

// ArrivedBy returns an offset below which the log had taken every record by t.
func (l *Log) ArrivedBy(t time.Time) int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	if n := sort.Search(len(l.arrivals), func(i int) bool { return l.arrivals[i].unix > t.Unix() }); n > 0 {
		return l.arrivals[n-1].end
	}
	return l.start
}
