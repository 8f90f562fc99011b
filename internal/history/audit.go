package history

import (
	"maps"
	"slices"
)

// audit applies the rules that need a finished run.
type audit struct {
	*Partition
	found Violations
}

func (p *Partition) audit() Violations {
	a := audit{Partition: p}
	nodes := slices.Sorted(maps.Keys(p.finals))
	if len(nodes) == 0 {
		a.fail(Stalled, "no replica's final log was given")
	}
	for i, node := range nodes {
		if i == 0 || !a.alike(nodes[0], node) || p.compacted {
			a.checkFates(node, a.checkOrder(node))
		}
		if p.compacted {
			a.checkTables(node, nodes[0])
		}
	}
	if p.history.calm && !p.progressed() {
		a.fail(Stalled, "no record sent after the faults stopped was both acknowledged and read")
	}
	return a.found
}

func (a *audit) fail(rule Rule, format string, args ...any) {
	a.found = append(a.found, a.violation(rule, format, args...))
}

func (a *audit) alike(node, other int) bool {
	ours, theirs := a.finals[node], a.finals[other]
	if a.starts[node] != a.starts[other] {
		a.fail(ReplicasDiffer, "the log starts at %d on node %d and at %d on node %d", a.starts[node], node, a.starts[other], other)
		return false
	}
	for offset := range min(len(ours), len(theirs)) {
		removed := a.compacted && (ours[offset] == nil || theirs[offset] == nil)
		if ours[offset] != theirs[offset] && !removed {
			a.fail(ReplicasDiffer, "offset %d holds %v on node %d and %v on node %d", offset, ours[offset], node, theirs[offset], other)
			return false
		}
	}
	if len(ours) != len(theirs) {
		a.fail(ReplicasDiffer, "the log ends at %d on node %d and at %d on node %d", len(ours), node, len(theirs), other)
	}
	return len(ours) == len(theirs)
}

// checkOrder looks for duplicates and overtaking, and returns each record's offset.
func (a *audit) checkOrder(node int) map[*Record]int64 {
	offsets := map[*Record]int64{}
	latest := map[*Producer]*Record{}
	for offset, r := range a.finals[node] {
		if r == nil {
			continue
		}
		if first, again := offsets[r]; again {
			a.fail(Duplicated, "%v is at offsets %d and %d on node %d", r, first, offset, node)
			continue
		}
		if before := latest[r.producer]; before != nil && before.sequence > r.sequence {
			a.fail(Reordered, "%v at offset %d comes after %v on node %d", r, offset, before, node)
		}
		offsets[r], latest[r.producer] = int64(offset), r
	}
	return offsets
}

// checkFates compares what clients were told with a log.
func (a *audit) checkFates(node int, offsets map[*Record]int64) {
	log := a.finals[node]
	mayBeRemoved := a.compactionOf(log)
	holds := func(offset int64, r *Record) bool {
		return offset >= 0 && offset < int64(len(log)) && (log[offset] == r || offset < a.starts[node] || mayBeRemoved(r, offset))
	}
	for _, producer := range a.producers {
		for _, r := range producer.records {
			if r.fate == acknowledged && !r.excused() && !holds(r.acknowledgedAt, r) {
				a.fail(Lost, "%v was acknowledged at offset %d, and is not there on node %d", r, r.acknowledgedAt, node)
			}
			if r.read && !holds(r.readAt, r) {
				a.fail(Vanished, "%v was read at offset %d, and is not there on node %d", r, r.readAt, node)
			}
			if at, known := r.boundTo(); known && at < a.starts[node] && offsets[r] > at {
				a.fail(Duplicated, "%v was removed from offset %d, and is at offset %d on node %d", r, at, offsets[r], node)
			}
			if offset, stored := offsets[r]; stored && r.fate == refused {
				a.fail(RefusedButStored, "%v was refused, and is at offset %d on node %d", r, offset, node)
			}
		}
	}
	if int64(len(log)) < a.end {
		a.fail(EndWentBack, "the log ends at %d on node %d, after it had reached %d", len(log), node, a.end)
	}
}

// Progressed reports whether a record sent since FaultsStopped has been
// acknowledged and read.
func (p *Partition) Progressed() bool {
	p.history.mu.Lock()
	defer p.history.mu.Unlock()
	return p.progressed()
}

func (p *Partition) progressed() bool {
	for _, producer := range p.producers {
		for _, r := range slices.Backward(producer.records) {
			if !r.afterFaults {
				break
			}
			if r.fate == acknowledged && r.read {
				return true
			}
		}
	}
	return false
}
