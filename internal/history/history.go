// Package history checks a cluster's promises against what its producers and
// readers saw, and against what its replicas hold in the end. The simulator and
// the tests on real nodes both feed it. All of it is safe for concurrent use.
//
//	h := history.New()
//	p := h.Partition("orders/0")
//
//	producer := p.Producer()       // one for each client-side producer
//	record := producer.Next(100)   // send record.Value(), in the order of Next
//	record.Acknowledged(offset)    // or Refused; call neither if its fate is unknown
//
//	reader := p.Reader(0)          // one for each consumer, however often it reconnects
//	reader.Read(offset, value)
//
//	answered := p.AskEnd()         // before asking for the end offset
//	answered(end)
//
//	h.FaultsStopped()              // each partition must now get a record acknowledged and read
//	p.Final(node, values)          // each replica's whole log, once all is quiet
//	err := h.Check()               // nil, or Violations
//
// Logs start at offset 0 unless removal is allowed, and have no gaps unless compacted.
package history

import (
	"fmt"
	"sync"
)

// History is all that was seen in one run.
type History struct {
	mu         sync.Mutex // guards the partitions and all that they hand out, too
	partitions []*Partition
	producers  []*Producer
	calm       bool // faults have stopped
	found      Violations
}

// New returns an empty history.
func New() *History { return &History{} }

// Partition returns the history of the partition with that name.
func (h *History) Partition(name string) *Partition {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, p := range h.partitions {
		if p.name == name {
			return p
		}
	}
	p := &Partition{history: h, name: name, seen: map[int64]*Record{}, finals: map[int][]*Record{}, starts: map[int]int64{}}
	h.partitions = append(h.partitions, p)
	return p
}

// FaultsStopped starts the demand for progress: from here on, every partition
// must have a new record acknowledged and read.
func (h *History) FaultsStopped() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.calm = true
}

// Err returns the Violations that are evident already, or nil. It is cheap, and
// may be called at any time.
func (h *History) Err() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.found.err()
}

// Check applies every rule to a finished run, and returns Violations or nil.
func (h *History) Check() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	found := append(Violations(nil), h.found...)
	for _, p := range h.partitions {
		found = append(found, p.audit()...)
	}
	return found.err()
}

// Totals says how much a run has done.
type Totals struct{ Sent, Acknowledged, Refused, Read int }

// Totals counts records. One that several readers saw counts once.
func (h *History) Totals() (totals Totals) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, producer := range h.producers {
		for _, r := range producer.records {
			totals.Sent++
			switch r.fate {
			case acknowledged:
				totals.Acknowledged++
			case refused:
				totals.Refused++
			}
			if r.read {
				totals.Read++
			}
		}
	}
	return totals
}

// Partition is the history of one log.
type Partition struct {
	history   *History
	name      string
	producers []*Producer
	seen      map[int64]*Record // by offset, as read or acknowledged
	end       int64             // the highest end offset that an answer or a read has shown
	promised  int64             // the offset after the highest one acknowledged
	excuses   int               // calls of ExcuseUnread
	finals    map[int][]*Record // by node; nil stands for a value that nobody sent
	starts    map[int]int64     // of the finals, which are nil below there
	removable int64             // the records below it may be removed
	removed   int64             // and those below it are
	compacted bool
	tables    []table // of the readers that have finished
}

// AskEnd is called before an end-offset query is sent, and its result with the
// answer, which must cover all that anyone knew when the query began.
func (p *Partition) AskEnd() (answered func(end int64)) {
	p.history.mu.Lock()
	defer p.history.mu.Unlock()
	known, promised, excuses := p.end, p.promised, p.excuses
	return func(end int64) {
		p.history.mu.Lock()
		defer p.history.mu.Unlock()
		if excuses == p.excuses {
			known = max(known, promised)
		}
		if end < known {
			p.report(EndWentBack, "the end offset was given as %d, after it had reached %d", end, known)
		}
		p.end = max(p.end, end)
	}
}

// ExcuseUnread allows the loss of the records sent so far, unless they are ever
// read. A buffered topic promises no more when all its in-sync replicas lose power.
func (p *Partition) ExcuseUnread() {
	p.history.mu.Lock()
	defer p.history.mu.Unlock()
	p.excuses++
	p.promised = 0
	for _, producer := range p.producers {
		producer.excused = len(producer.records)
	}
}

// InSyncHolds is for a harness that can see inside nodes. It notes that, at one
// instant, the log was committed up to one offset and an in-sync replica had
// synced those same records up to another.
func (p *Partition) InSyncHolds(node int, synced, committed int64) {
	p.history.mu.Lock()
	defer p.history.mu.Unlock()
	if synced < committed {
		p.report(Unreplicated, "node %d is in sync without offsets %d to %d, which are committed", node, synced, committed-1)
	}
}

// Final gives the values in a node's replica, from offset 0 on. The partition needs
// at least one. Where replicas cannot be told apart, give what a last consumer read.
func (p *Partition) Final(node int, values [][]byte) { p.FinalFrom(node, 0, values) }

// FinalFrom is [Partition.Final] for a log that starts at an offset.
func (p *Partition) FinalFrom(node int, start int64, values [][]byte) {
	p.history.mu.Lock()
	defer p.history.mu.Unlock()
	p.checkStart(node, start, true)
	p.finals[node], p.starts[node] = p.identifyAll(start, values), start
}

// identifyAll returns the log that has these values from an offset on.
func (p *Partition) identifyAll(start int64, values [][]byte) []*Record {
	log := make([]*Record, start+int64(len(values)))
	for i, value := range values {
		if offset := start + int64(i); value != nil || !p.compacted {
			log[offset] = p.identify(offset, value)
		}
	}
	return log
}

// witness notes that a record is at an offset for good.
func (p *Partition) witness(offset int64, r *Record) {
	other := p.seen[offset]
	if other != nil && other != r && other.binding() {
		p.report(TwoValues, "offset %d was seen as %v and as %v", offset, other, r)
		return
	}
	p.seen[offset] = r
}

func (p *Partition) report(rule Rule, format string, args ...any) {
	p.history.found = append(p.history.found, p.violation(rule, format, args...))
}

func (p *Partition) violation(rule Rule, format string, args ...any) Violation {
	return Violation{Rule: rule, Partition: p.name, Detail: fmt.Sprintf(format, args...)}
}
