package connector

import (
	"slices"
	"sync"

	"google.golang.org/protobuf/proto"

	"github.com/leatstream/leat/client"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

// keptBytes bounds the unconfirmed records that are kept for a sink's next attempt. One that
// holds more goes on from its stored position.
const keptBytes = 16 << 20

// A ledger knows which of a sink's records are settled, that is confirmed or refused, and what
// position follows from that. It numbers the records from zero, and is safe to share.
type ledger struct {
	mu                      sync.Mutex
	settled, given, fetched int64
	// kept is the last of the records fetched, of which none is settled.
	kept      []client.Record
	keptBytes int

	marks []mark // of which only the first may be reached
	// stored is what the latest commit was made from.
	stored   mark
	sequence uint64
}

// A mark is the place after so many records.
type mark struct {
	records    int64
	checkpoint *client.Checkpoint
}

// add takes a chunk, once all before it has been given.
func (l *ledger) add(c chunk) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(c.records) > 0 && (len(l.kept) == 0 || l.keptBytes > keptBytes) {
		l.kept, l.keptBytes = c.records, c.bytes
	} else {
		l.kept, l.keptBytes = append(l.kept, c.records...), l.keptBytes+c.bytes
	}
	if l.fetched += int64(len(c.records)); c.checkpoint != nil {
		l.marks = slices.DeleteFunc(l.marks, func(m mark) bool { return m.records == l.fetched })
		l.marks = append(l.marks, mark{l.fetched, c.checkpoint})
		l.dropPassedMarks()
	}
}

func (l *ledger) dropPassedMarks() {
	for len(l.marks) > 1 && l.marks[1].records <= l.settled {
		l.marks = l.marks[1:]
	}
}

func (l *ledger) firstKept() int64 { return l.fetched - int64(len(l.kept)) }

// give returns the next records for the sink, if there are any.
func (l *ledger) give() []client.Record {
	l.mu.Lock()
	defer l.mu.Unlock()
	rest, n := l.kept[l.given-l.firstKept():], 0
	for bytes := 0; n < len(rest) && bytes < chunkBytes; n++ {
		bytes += weight(&rest[n])
	}
	l.given += int64(n)
	return rest[:n:n]
}

// settle returns how many of count records the sink did hold.
func (l *ledger) settle(count int) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	count = max(0, min(count, int(l.given-l.settled)))
	l.settled += int64(count)
	for l.firstKept() < l.settled {
		l.keptBytes -= weight(&l.kept[0])
		l.kept = l.kept[1:]
	}
	l.dropPassedMarks()
	return count
}

// first returns the first record that is given and not settled.
func (l *ledger) first() (_ client.Record, ok bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.settled == l.given || l.firstKept() != l.settled {
		return client.Record{}, false
	}
	return l.kept[0], true
}

// rewind has the records that are not settled given again, if they are all kept.
func (l *ledger) rewind() (ok bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if ok = l.firstKept() == l.settled; ok {
		l.given = l.settled
	}
	return ok
}

func (l *ledger) marksWaiting() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.marks)
}

// endsMarked reports whether a position can be stored once all that is given is settled.
func (l *ledger) endsMarked() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.given == 0 || len(l.marks) > 0 && l.marks[len(l.marks)-1].records >= l.given
}

// due returns what to commit, if anything, and a function to call when that is done.
func (l *ledger) due() (_ *client.Checkpoint, committed func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	var from mark
	var checkpoint *client.Checkpoint
	for _, m := range l.marks[:min(2, len(l.marks))] {
		if m.records <= l.settled {
			from, checkpoint = m, proto.CloneOf(m.checkpoint)
		}
		if m.records > l.settled && from.records < l.settled && l.firstKept() == l.settled {
			from, checkpoint = mark{l.settled, m.checkpoint}, before(l.kept[:m.records-l.settled], m.checkpoint, checkpoint)
			break
		}
	}
	if from == l.stored || len(checkpoint.GetMarks()) == 0 {
		return nil, nil
	}
	l.sequence = max(l.sequence+1, checkpoint.GetSequence()) // one checkpoint can lead to several commits
	checkpoint.Sequence = l.sequence
	return checkpoint, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.stored = from
	}
}

// before returns a checkpoint as it would be without the records that lead up to it. An
// aggregate's total cannot be taken back, so such a partition stays as in earlier, if it is there.
func before(records []client.Record, checkpoint, earlier *client.Checkpoint) *client.Checkpoint {
	firsts := map[int32]int64{}
	for i := range slices.Backward(records) {
		firsts[int32(records[i].Partition)] = records[i].Offset
	}
	result := proto.CloneOf(checkpoint)
	marks := result.GetMarks()
	result.Marks = nil
	for _, m := range marks {
		first, unsettled := firsts[m.GetPartition()]
		position := m.GetPosition()
		switch {
		case !unsettled || first >= position.GetOffset():
		case position.ReplayFrom == nil && !slices.ContainsFunc(position.GetAccumulators(), func(total []byte) bool { return len(total) > 0 }):
			position.Offset, position.LeaderEpoch = first, nil
		default:
			i := slices.IndexFunc(earlier.GetMarks(), func(e *leatv1.Mark) bool { return e.GetPartition() == m.GetPartition() })
			if i < 0 {
				continue
			}
			m = earlier.GetMarks()[i]
		}
		result.Marks = append(result.Marks, m)
	}
	return result
}
