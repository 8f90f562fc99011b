package replica

import (
	"maps"
	"sync/atomic"

	"github.com/leatstream/leat/internal/batch"
)

// A Tally counts records, and their bytes as batches.
type Tally struct{ Records, Bytes atomic.Int64 }

// Add counts some more.
func (t *Tally) Add(records, bytes int) {
	t.Records.Add(int64(records))
	t.Bytes.Add(int64(bytes))
}

// Traffic is what clients have written to and read from a topic on this node. The
// topic's replicas share one, so it does not fall when one of them moves away.
type Traffic struct{ In, Out Tally }

// Traffic is that of the replica's topic.
func (r *Replica) Traffic() *Traffic { return r.traffic }

func (s *Set) trafficLocked(topic uint64) *Traffic {
	if s.traffic[topic] == nil {
		s.traffic[topic] = new(Traffic)
	}
	return s.traffic[topic]
}

// Count returns how many records of some stored batches lie in a range of offsets. Of
// a compacted batch that is partly in it, that may be too many.
func Count(batches []byte, from, below int64) (records int) {
	for {
		b, rest, err := batch.Cut(batches)
		if err != nil {
			return records
		}
		within := min(b.NextOffset(), below) - max(b.BaseOffset(), from)
		records, batches = records+min(b.Count(), int(max(within, 0))), rest
	}
}

// A TopicReport is how a node's replicas of one topic are doing.
type TopicReport struct {
	*Traffic
	Replicas, Leading int
	// Offline ones take no writes, damaged ones have records that cannot be read, and
	// stuck ones have waited long for the disk.
	Offline, Damaged, Stuck int
	Bytes                   int64
	// Behind is how many offsets each other node lacks of the partitions led here.
	Behind map[int32]int64
}

// Report describes the replicas, by their topic's name. It never waits for the disk.
func (s *Set) Report() map[string]*TopicReport {
	s.mu.RLock()
	replicas := maps.Clone(s.replicas)
	s.mu.RUnlock()
	reports := map[string]*TopicReport{}
	for _, r := range replicas {
		r.addTo(reports)
	}
	return reports
}

func (r *Replica) addTo(reports map[string]*TopicReport) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.retired != nil {
		return
	}
	report := reports[r.Topic().GetName()]
	if report == nil {
		report = &TopicReport{Traffic: r.traffic, Behind: map[int32]int64{}}
		reports[r.Topic().GetName()] = report
	}
	report.Replicas++
	if r.openErr != nil || r.log != nil && r.log.Err() != nil {
		report.Offline++
	}
	if r.log == nil {
		return
	}
	report.Bytes += r.log.Bytes()
	if r.log.Damage() != nil {
		report.Damaged++
	}
	if r.stuckLocked(r.set.cfg.Now()) {
		report.Stuck++
	}
	if r.lead != nil {
		report.Leading++
		for _, f := range r.lead.followers {
			report.Behind[f.node] += max(r.ends.Appended-max(f.reached(), r.ends.Start), 0)
		}
	}
}

// reached is how far a follower has synced, or had when it was last heard.
func (f *follower) reached() int64 {
	if f.matched {
		return f.synced
	}
	return f.lastReached
}

// TopicName returns the name of a topic that has a replica here, or "".
func (s *Set) TopicName(topic uint64) string {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for id, r := range s.replicas {
		if id.Topic == topic {
			return r.Topic().GetName()
		}
	}
	return ""
}
