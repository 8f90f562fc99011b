package metrics

import (
	"google.golang.org/grpc"

	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/sc"
)

// WatchController shows raft and, while the controller leads, the cluster as a whole.
// Dial reaches other nodes with this one's rights.
func (s *Set) WatchController(controller *sc.Controller, dial func(address string) (*grpc.ClientConn, error)) {
	s.MustRegister(raftCollector(controller), clusterCollector(controller, &bounds{sampler: sampler{set: s}, dial: dial}))
}

func raftCollector(controller *sc.Controller) *collector {
	var c collector
	leader := c.gauge("leat_raft_leader", "1 if this controller leads.")
	term := c.gauge("leat_raft_term", "This controller's raft term.")
	committed := c.gauge("leat_raft_commit_index", "The last raft entry that this controller knows to be committed.")
	applied := c.gauge("leat_raft_applied_index", "The last raft entry that this controller has handed on to be applied.")
	changes := c.counter("leat_raft_leader_changes_total", "Times that this controller has learnt of a leader.")
	return c.reading(func(out scrape) {
		status, leads := controller.Raft()
		out.add(leader, oneIf(leads))
		out.add(term, float64(status.Term))
		out.add(committed, float64(status.Committed))
		out.add(applied, float64(status.Applied))
		out.add(changes, float64(status.LeaderChanges))
	})
}

func clusterCollector(controller *sc.Controller, logs *bounds) *collector {
	var c collector
	online := c.gauge("leat_cluster_node_online", "1 if the controllers count a node as online.", "node")
	partitions := c.gauge("leat_partitions", "Partitions of a topic.", topicLabel)
	under := c.gauge("leat_partitions_under_replicated", "Partitions with fewer replicas in sync and online than they should have.", topicLabel)
	below := c.gauge("leat_partitions_below_min_in_sync", "Partitions with too few replicas in sync and online to take writes.", topicLabel)
	leaderless := c.gauge("leat_partitions_leaderless", "Partitions with no leader that is online.", topicLabel)
	members := c.gauge("leat_consumer_members", "Running members of a named consumer or group.", consumerLabel, topicLabel)
	offset := c.gauge("leat_consumer_offset", "A consumer's stored position.", consumerLabel, topicLabel, "partition")
	lag := c.gauge("leat_consumer_lag_records", "Offsets left to read from a consumer's stored position.", consumerLabel, topicLabel, "partition")
	return c.reading(func(out scrape) {
		census := controller.Census()
		for _, node := range census.Nodes {
			out.add(online, oneIf(node.GetState() == leatv1.NodeState_NODE_STATE_ONLINE), decimal(node.GetId()))
		}
		for _, topic := range census.Topics {
			out.add(partitions, float64(len(topic.Partitions)), topic.GetName())
			out.add(under, float64(topic.UnderReplicated), topic.GetName())
			out.add(below, float64(topic.BelowMinimum), topic.GetName())
			out.add(leaderless, float64(topic.Leaderless), topic.GetName())
		}
		known := logs.learn(census)
		for _, consumer := range census.Consumers {
			ref := consumer.GetConsumer()
			out.add(members, float64(len(consumer.GetMembers())), ref.GetName(), ref.GetTopic())
			for _, stored := range consumer.GetPositions() {
				next, labels := stored.GetPosition().GetOffset(), []string{ref.GetName(), ref.GetTopic(), decimal(stored.GetPartition())}
				out.add(offset, float64(next), labels...)
				if log, ok := known[partitionID{ref.GetTopicId(), stored.GetPartition()}]; ok {
					out.add(lag, float64(max(log.end-max(next, log.start), 0)), labels...)
				}
			}
		}
	})
}
