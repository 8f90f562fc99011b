package history

import (
	"maps"
	"math"
	"slices"
)

// Compact says that the partition is compacted. Its readers may then skip offsets,
// and its final logs have nil for each record that has been removed.
func (p *Partition) Compact() {
	p.history.mu.Lock()
	defer p.history.mu.Unlock()
	p.compacted = true
}

// NextKeyed is [Producer.Next] for a record that sets a key, or deletes it. A
// tombstone has to carry its Value in some other way, such as a header.
func (p *Producer) NextKeyed(sizeBytes int, key string, tombstone bool) *Record {
	r := p.Next(sizeBytes)
	h := p.partition.history
	h.mu.Lock()
	defer h.mu.Unlock()
	r.key, r.tombstone = key, tombstone
	return r
}

// StartAgain notes that the reader has discarded all that it read.
func (r *Reader) StartAgain() {
	r.partition.history.mu.Lock()
	defer r.partition.history.mu.Unlock()
	r.next, r.table = 0, nil
}

// Finished notes that the reader has gone from the start to the final end.
func (r *Reader) Finished() {
	p := r.partition
	p.history.mu.Lock()
	defer p.history.mu.Unlock()
	p.tables = append(p.tables, maps.Clone(r.table))
}

// A table is what some records come to: the latest of each key that is not deleted.
type table map[string]*Record

func (t table) with(r *Record) table {
	switch {
	case r == nil || r.key == "":
	case r.tombstone:
		delete(t, r.key)
	case t == nil:
		return table{r.key: r}
	default:
		t[r.key] = r
	}
	return t
}

func tableOf(log []*Record) (t table) {
	for _, r := range log {
		t = t.with(r)
	}
	return t
}

// firstDifference returns the least key that two tables do not agree on.
func (t table) firstDifference(other table) (key string, differ bool) {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(t)), maps.Keys(other))
	keys = slices.DeleteFunc(keys, func(key string) bool { return t[key] == other[key] })
	if len(keys) == 0 {
		return "", false
	}
	return slices.Min(keys), true
}

func (t table) describe(key string) string {
	if t[key] == nil {
		return "nothing"
	}
	return t[key].String()
}

// checkTables compares a final log with another's, and with what readers made of theirs.
func (a *audit) checkTables(node, first int) {
	ours, theirs := tableOf(a.finals[node]), tableOf(a.finals[first])
	if key, differ := ours.firstDifference(theirs); differ {
		a.fail(ReplicasDiffer, "key %q is %s on node %d and %s on node %d", key, ours.describe(key), node, theirs.describe(key), first)
	}
	for _, read := range a.tables {
		read = maps.Clone(read)
		maps.DeleteFunc(read, func(_ string, r *Record) bool { return r.readAt < a.starts[node] })
		if key, differ := ours.firstDifference(read); differ && node == first {
			a.fail(WrongTable, "key %q is %s on node %d, and %s to a reader", key, ours.describe(key), node, read.describe(key))
		}
	}
}

// compactionOf returns a test of whether compaction explains a record's absence from a log.
// A later record of its key is there, or else the key may have been deleted since and
// nothing of it is.
func (p *Partition) compactionOf(log []*Record) (mayBeRemoved func(r *Record, offset int64) bool) {
	// Both are by key: the offset after its last record in the log, and after its last tombstone.
	keptEnd, deletedEnd := map[string]int64{}, map[string]int64{}
	for offset, r := range log {
		if r != nil {
			keptEnd[r.key] = int64(offset) + 1
		}
	}
	for _, producer := range p.producers {
		for _, r := range producer.records {
			if r.tombstone {
				deletedEnd[r.key] = max(deletedEnd[r.key], r.latestEnd())
			}
		}
	}
	left := tableOf(log)
	return func(r *Record, offset int64) bool {
		if !p.compacted || r.key == "" || offset >= int64(len(log)) || log[offset] != nil {
			return false
		}
		return keptEnd[r.key] > offset || left[r.key] == nil && deletedEnd[r.key] > offset
	}
}

// latestEnd is the offset after the last at which the record can have been stored.
func (r *Record) latestEnd() int64 {
	if at, known := r.boundTo(); known {
		return at + 1
	} else if r.fate == refused {
		return 0
	}
	return math.MaxInt64
}
