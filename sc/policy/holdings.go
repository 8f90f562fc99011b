package policy

import (
	"slices"

	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	scv1 "github.com/leatstream/leat/sc/proto/leat/sc/v1"
	"github.com/leatstream/leat/sc/store"
)

// ReportLogs records the logs of a node that rejoins. That may take several transactions:
// call it again with the rest until it is done. It also returns the logs that come too
// late, and that no partition will use.
func ReportLogs(txn *store.Txn, req *leatv1.ReportLogsRequest) (rest, unused []*leatv1.HeldLog, done bool, err error) {
	e := newEditor(txn)
	defer e.close()
	id := req.GetNodeId()
	if err := e.checkSender(id, req.GetIncarnation()); err != nil {
		return nil, nil, false, err
	}
	rest = req.GetLogs()
	if len(rest) == 0 {
		if node := e.byID[id]; req.GetLast() && node.GetRejoining() {
			node.Rejoining = false
			nodes.Put(txn, nodeName(id), node)
		}
		return nil, nil, true, nil
	}
	for taken := 0; len(rest) > 0 && !e.full(); taken, rest = taken+1, rest[1:] {
		log := rest[0]
		p, known := partitions.Get(txn, partitionName(log.GetTopicId(), log.GetPartition()))
		e.spent += nameBytes
		switch {
		case log.GetTopicId() == 0 || log.GetPartition() < 0 || log.GetPartition() >= MaxPartitions:
			return nil, nil, false, wire.Invalid.Errorf("node %d reports a log that no topic can have", id)
		case !known && taken > 0: // an adoption has a transaction to itself
			return rest, unused, false, nil
		case !known:
			return e.adopt(id, rest), nil, false, nil
		case p.GetRecovery() != nil:
			e.edit(p, func(d *draft) { d.noteCopy(id, log) })
		case !slices.Contains(holders(p), id) && log.GetEnd() > 0:
			unused = append(unused, log)
		}
	}
	return rest, unused, false, nil
}

// adopt makes partitions for the first of a node's logs, which the metadata has never heard
// of, and for the others of its topic. It returns the logs that are still to be recorded.
func (e *editor) adopt(node int32, logs []*leatv1.HeldLog) (rest []*leatv1.HeldLog) {
	id := logs[0].GetTopicId()
	ofTopic := func(log *leatv1.HeldLog) bool { return log.GetTopicId() == id }
	for _, tombstone := range tombstones.List(e.txn, "") {
		if tombstone.GetTopicId() == id {
			tombstones.Put(e.txn, tombstoneName(node, id), &scv1.Tombstone{TopicId: id, Topic: tombstone.GetTopic()})
			return slices.DeleteFunc(slices.Clone(logs), ofTopic)
		}
	}
	topic := topicByID(e.txn, id)
	if topic == nil {
		topic = &leatv1.Topic{Name: adoptedName(e.txn, id), Id: id, Config: withDefaults(nil, len(e.spus()))}
		topic.Config.Partitions = 0
		topicNames.Put(e.txn, topicIDName(id), wrapperspb.String(topic.GetName()))
	}
	config, first, epoch := topic.GetConfig(), topic.GetConfig().GetPartitions(), int32(firstEpoch.get(e.txn))
	for _, log := range logs {
		if ofTopic(log) {
			config.Partitions = max(config.Partitions, min(log.GetPartition()+1, first+MaxBatch, MaxPartitions))
		}
	}
	topics.Put(e.txn, topic.GetName(), topic)
	replicas := union([]int32{node}, e.spus()...) // until it is known who has the copies
	for index := first; index < config.GetPartitions(); index++ {
		e.edit(&leatv1.Partition{TopicId: id, Index: index}, func(d *draft) {
			d.Replicas = replicas[:min(len(replicas), int(config.GetReplicas()))]
			d.doubt(epoch)
		})
	}
	return logs
}

// adoptedName is for a topic whose logs are all that is left of it.
func adoptedName(r store.Reader, id uint64) string {
	for name := "recovered-" + topicIDName(id); ; name += "_" {
		if _, taken := topics.Get(r, name); !taken {
			return name
		}
	}
}

// noteCopy takes a damaged log out of the in-sync set, where it would vouch for any other.
func (d *draft) noteCopy(node int32, log *leatv1.HeldLog) {
	d.dropCopies(node)
	if log.GetDamaged() {
		d.InSync = without(d.InSync, node)
	} else {
		d.Recovery.Copies = append(d.Recovery.Copies, &leatv1.Copy{NodeId: node, End: log.GetEnd(), LastEpoch: log.GetLastEpoch()})
	}
}

func (d *draft) dropCopies(ids ...int32) {
	if d.Recovery != nil {
		d.Recovery.Copies = slices.DeleteFunc(d.Recovery.Copies, func(c *leatv1.Copy) bool { return slices.Contains(ids, c.GetNodeId()) })
	}
}

// keepers returns a partition's holders, and the nodes that have told a recovery of a copy.
func keepers(p *leatv1.Partition) []int32 {
	return append(holders(p), nodesWith(p.GetRecovery().GetCopies())...)
}

func nodesWith(copies []*leatv1.Copy) (ids []int32) {
	for _, c := range copies {
		ids = append(ids, c.GetNodeId())
	}
	return ids
}
