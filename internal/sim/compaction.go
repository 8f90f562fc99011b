package sim

import (
	"fmt"
	"time"

	"github.com/leatstream/leat/internal/batch"
	"github.com/leatstream/leat/internal/history"
	"github.com/leatstream/leat/spu/replica"
)

// lastingTombstones outlast any run.
const lastingTombstones = time.Hour

// compactSometimes makes a partition that is yet to be created a compacted one.
func (p *partition) compactSometimes() {
	if p.chance(0.3) {
		age := pick(p.Rand, 100*time.Millisecond, 100*time.Millisecond, time.Second, 3*time.Second, lastingTombstones)
		p.config.Compact, p.config.TombstoneMs = true, age.Milliseconds()
		p.seen.Compact()
	}
}

func (p *partition) dropsTombstones() bool {
	return p.config.GetCompact() && p.config.GetTombstoneMs() < lastingTombstones.Milliseconds()
}

// nextRecord makes a record for an offset of a batch. Keys fall out of use as time
// goes on, so that a mistake about one is not written over.
func (p *producer) nextRecord(offset int64, size int) (*history.Record, *batch.Record) {
	sent := &batch.Record{Offset: offset, Timestamp: p.now.Milliseconds()}
	if !p.config.GetCompact() {
		record := p.records.Next(size)
		sent.Value = record.Value()
		return record, sent
	}
	p.keysUsed++
	key, tombstone := fmt.Sprint("k", p.keysUsed/6+p.IntN(4)), p.chance(0.35)
	record := p.records.NextKeyed(size, key, tombstone)
	if sent.Key, sent.Value = []byte(key), record.Value(); tombstone {
		sent.Value, sent.Headers = nil, []batch.Header{{Key: "name", Value: record.Value()}}
	}
	return record, sent
}

// valueOf returns what the checker knows a record by.
func valueOf(record *batch.Record) []byte {
	if record.Value == nil && len(record.Headers) > 0 {
		return record.Headers[0].Value
	}
	return record.Value
}

// compact takes steps of any size, with all else going on between them.
func (p *process) compact() {
	pause := replica.TickInterval
	if p.stuck == 0 && p.set.Compact(pick(p.Rand, 1, 1<<10, 1<<20)) {
		p.reached(compacting, p.node)
		pause = p.upTo(p.usualSync)
	}
	p.later(pause, p.compact)
}

// nap is how long a reader waits before it reads on. Only one of a partition's ever does.
func (r *reader) nap() time.Duration {
	if (r.config.GetCompact() || r.removes) && r != r.readers[0] && !r.calm && r.chance(0.2) {
		return r.spell()
	}
	return 0
}

func (r *reader) startAgain() {
	r.count(readerOvertaken)
	r.log.StartAgain()
	r.next, r.horizon = 0, nil
}
