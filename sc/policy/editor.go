package policy

import (
	"maps"

	"google.golang.org/protobuf/proto"

	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	scv1 "github.com/leatstream/leat/sc/proto/leat/sc/v1"
	"github.com/leatstream/leat/sc/store"
)

const (
	// MaxBatch is how many partitions or tombstones one transaction goes through.
	MaxBatch = 4096
	// roomBytes is the part of a raft entry that an editor fills. The rest is for
	// nodes, loads and receipts.
	roomBytes = store.MaxEntryBytes * 3 / 4
	// nameBytes is what a write or a guard takes besides its value, compressed.
	nameBytes = 32
)

// An editor changes the partitions of one transaction, each at most once, as a
// transaction does not read its own writes. It must be closed.
type editor struct {
	roster
	txn           *store.Txn
	loads, stored tally
	configs       map[uint64]*leatv1.TopicConfig
	spent         int // bytes of the raft entry, or somewhat more
}

func newEditor(txn *store.Txn) *editor {
	all := readRoster(txn)
	stored := readLoads(txn, all.ids)
	return &editor{roster: all, txn: txn, loads: maps.Clone(stored), stored: stored, configs: map[uint64]*leatv1.TopicConfig{}}
}

// close stores the loads that have changed.
func (e *editor) close() {
	for _, id := range e.ids {
		if l := e.loads[id]; l != e.stored[id] {
			loads.Put(e.txn, nodeName(id), &scv1.Load{Replicas: l.replicas, Leaders: l.leaders})
		}
	}
}

func (e *editor) full() bool { return e.spent >= roomBytes }

// A draft is a partition that is being changed.
type draft struct {
	*leatv1.Partition
	*editor
	newEpoch   bool // even if the leader stays
	newVersion bool // even if nothing else changes
}

// edit is the one way in which a partition is written. It keeps the version, the
// epoch and the loads in step with the change, and returns the result: old itself
// if there was nothing to write.
func (e *editor) edit(old *leatv1.Partition, change func(*draft)) *leatv1.Partition {
	d := &draft{Partition: proto.CloneOf(old), editor: e}
	change(d)
	if d.Recovery != nil { // any copy may be the one with the acknowledged records
		d.Leader, d.Evicted = 0, nil
	}
	d.InSync = among(d.Replicas, d.InSync) // in order of preference
	if d.Leader != 0 && (d.Leader != old.GetLeader() || d.newEpoch) {
		d.LeaderEpoch++
	}
	if !d.newVersion && proto.Equal(d.Partition, old) {
		return old
	}
	d.Version++
	partitions.Put(e.txn, nameOf(old), d.Partition)
	e.loads.count(old, -1)
	e.loads.count(d.Partition, +1)
	e.spent += nameBytes + proto.Size(d.Partition)
	return d.Partition
}

func (e *editor) delete(p *leatv1.Partition) {
	partitions.Delete(e.txn, nameOf(p))
	e.loads.count(p, -1)
}

// editEach edits partitions while there is room, and returns those left over.
func (e *editor) editEach(all []*leatv1.Partition, change func(*draft)) (rest []*leatv1.Partition) {
	for len(all) > 0 && !e.full() {
		e.edit(all[0], change)
		all = all[1:]
	}
	return all
}

// editPage edits partitions from a name on, and returns the name at which the next
// page starts: empty if there is none.
func (e *editor) editPage(from string, change func(*draft)) (next string) {
	page, next := partitions.Page(e.txn, from, MaxBatch)
	if rest := e.editEach(page, change); len(rest) > 0 {
		return nameOf(rest[0])
	}
	return next
}

// minInSync reads the topic only when asked, because each read is a guard.
func (d *draft) minInSync() int {
	if d.configs[d.TopicId] == nil {
		topic := topicByID(d.txn, d.TopicId)
		d.configs[d.TopicId] = topic.GetConfig()
		d.spent += 2*nameBytes + len(topic.GetName())
	}
	return int(d.configs[d.TopicId].GetMinInSync())
}
