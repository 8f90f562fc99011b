package sim

import (
	"bytes"
	"errors"
	"time"

	"github.com/leatstream/leat/internal/batch"
	"github.com/leatstream/leat/internal/history"
	"github.com/leatstream/leat/internal/wire"
	"github.com/leatstream/leat/spu/replica"
)

// A reader follows a partition, and stays with a node for as long as that serves it.
type reader struct {
	*partition
	log      *history.Reader
	next     int64
	horizon  *int64
	route    route
	conn     *connection
	failures int
	movedAt  time.Duration
}

func newReader(p *partition) *reader {
	r := &reader{partition: p, log: p.seen.Reader(0)}
	p.every(pick(p.Rand, time.Second, 5*time.Second), func() bool {
		if r.conn != nil && p.now-r.movedAt > time.Second && p.lookUp(r.route).leader != r.route.leader {
			r.retry()
		} else if r.conn != nil && !r.conn.server.alive() {
			r.retry()
		}
		return true
	})
	r.fetch()
	return r
}

func (r *reader) fetch() {
	if r.conn == nil {
		r.route = r.lookUp(r.route)
		if r.conn = r.connect(r.route, r.retry); r.conn == nil {
			r.retry()
			return
		}
	}
	conn, from, horizon, maxBytes := r.conn, r.next, r.horizon, pick(r.Rand, 1, 4<<10, 1<<20)
	conn.request(func(source *replica.Replica) {
		conn.awaitProgress(source, func(p replica.Progress) bool { return p.Committed > from }, func(p replica.Progress) {
			var data []byte
			stored, horizon, err := source.ReadOn(horizon, from, p.Committed, maxBytes)
			if stored != nil {
				data = bytes.Clone(stored.ReadOnlyData())
				stored.Free()
			}
			conn.server.tracef("serves %s from %d below %d: %d bytes, %v", r.name, from, p.Committed, len(data), err)
			start := source.Log().Offsets().Start
			conn.reply(func() { r.hear(data, horizon, start, err) })
		})
	})
}

func (r *reader) hear(data []byte, horizon *int64, start int64, err error) {
	if errors.Is(err, wire.Overtaken) {
		r.startAgain()
	} else if err != nil && !wire.Passing(err) && !errors.Is(err, wire.Corrupt) && !r.skipRemoved(err, start) {
		r.failf("a reader of %s cannot go on from offset %d: %v", r.name, r.next, err)
	}
	if len(data) == 0 {
		r.retry()
		return
	}
	r.eachRecord(data, func(record *batch.Record) {
		if record.Offset < r.next {
			return // The log starts inside its batch.
		}
		r.log.Read(record.Offset, valueOf(record))
		r.committedAsOf = max(r.committedAsOf, time.Duration(record.Timestamp)*time.Millisecond)
	})
	r.next, r.horizon, r.failures, r.movedAt = batch.End(data), horizon, 0, r.now
	if nap := r.nap(); nap > 0 {
		r.conn.abandon()
		r.conn = nil
		r.after(nap, r.fetch)
		return
	}
	r.fetch()
}

func (r *reader) retry() {
	r.conn.abandon()
	r.conn = nil
	r.failures++
	r.after(r.backoff(r.failures), r.fetch)
}

func (p *partition) eachRecord(data []byte, visit func(*batch.Record)) {
	for len(data) > 0 {
		b, rest, err := batch.Cut(data)
		if err == nil {
			records := b.Reader()
			for record := (batch.Record{}); records.Next(&record); {
				visit(&record)
			}
			err = records.Err()
		}
		if err != nil {
			p.failf("%s served a malformed batch: %v", p.name, err)
			return
		}
		data = rest
	}
}

// askEnd asks for the end offset by a fresh route (R8). By a stale one it could
// reach a leader that does not know that it has been replaced.
func (p *partition) askEnd() bool {
	answered := p.seen.AskEnd()
	var conn *connection
	if conn = p.connect(p.lookUp(route{}), func() { conn.abandon() }); conn == nil {
		return true
	}
	conn.request(func(r *replica.Replica) {
		first, _ := r.Progress() // An error shows again in the wait.
		conn.awaitProgress(r, func(now replica.Progress) bool { return now.Committed >= first.Promised }, func(now replica.Progress) {
			conn.server.tracef("says that %s ends at %d", p.name, now.Committed)
			conn.reply(func() {
				p.count(endAnswered)
				answered(now.Committed)
				conn.abandon()
			})
		})
	})
	return true
}
