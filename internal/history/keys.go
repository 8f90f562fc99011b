package history

import (
	"maps"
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

// mayBeRemoved reports whether compaction explains a record's absence from a log.
// A later record of its key is there, or else the key may have been deleted since
// and nothing of it is.
func (a *audit) mayBeRemoved(r *Record, offset int64, log []*Record) bool {
	if !a.compacted || r.key == "" || offset >= int64(len(log)) || log[offset] != nil {
		return false
	}
	sameKey := func(other *Record) bool { return other != nil && other.key == r.key }
	if slices.ContainsFunc(log[offset:], sameKey) {
		return true
	}
	deletes := func(other *Record) bool { return other.tombstone && sameKey(other) && other.mayBeFrom(offset) }
	return tableOf(log)[r.key] == nil &&
		slices.ContainsFunc(a.producers, func(p *Producer) bool { return slices.ContainsFunc(p.records, deletes) })
}

// mayBeFrom reports whether the record can have been stored at offset or later.
func (r *Record) mayBeFrom(offset int64) bool {
	if at, known := r.boundTo(); known {
		return at >= offset
	}
	return r.fate != refused
}
