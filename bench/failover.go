package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"syscall"
	"time"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/load"
)

// A fault is a signal to one node of three, chosen by what it leads.
type fault struct {
	name            string
	signal          syscall.Signal
	partition, raft bool
}

var faults = []fault{
	{name: "sigterm/leader", signal: syscall.SIGTERM, partition: true},
	{name: "kill/leader", signal: syscall.SIGKILL, partition: true},
	{name: "kill/leader-of-raft-too", signal: syscall.SIGKILL, partition: true, raft: true},
	{name: "sigstop/leader", signal: syscall.SIGSTOP, partition: true},
	{name: "sigstop/leader-of-raft-too", signal: syscall.SIGSTOP, partition: true, raft: true},
	{name: "sigstop/follower", signal: syscall.SIGSTOP},
}

// failover writes one record at a time through a fault, and takes the longest wait.
func (l *lab) failover(s shape, f fault) scenario {
	longestWait := func(ctx context.Context, _ string, cluster *leatNode) (float64, error) {
		id, err := cluster.pickNode(ctx, f.raft)
		if err != nil {
			return 0, err
		}
		topic, err := cluster.pickTopic(ctx, s, func(leader int) bool { return (leader == id) == f.partition })
		if err = errors.Join(err, l.settle()); err != nil {
			return 0, err
		}
		w := l.workload(s.size)
		w.Duration += time.Second // however short the run, it outlasts a handover
		strike := time.AfterFunc(l.briefly(), func() { cluster.servers[id-1].signal(f.signal) })
		defer strike.Stop()
		manifest, waits, err := load.Latency(ctx, topic, w)
		if err != nil {
			return 0, err
		}
		if strike.Stop() {
			return 0, errors.New("the run ended before the fault; raise -bytes")
		}
		_, err = load.Consume(ctx, topic, manifest)
		return millisecondsOf(waits.Percentile(100)), err
	}
	return scenario{
		rows:   []row{{name: s.name("failover", f.name), unit: milliseconds}},
		trials: []trial{{leatColumn, l.withLeat(s, longestWait)}},
	}
}

// pickNode returns the ID of the node that leads raft, or of one that does not.
func (n *leatNode) pickNode(ctx context.Context, leadsRaft bool) (int, error) {
	nodes, err := n.Client.Admin().Nodes(ctx)
	i := slices.IndexFunc(nodes, func(node client.Node) bool { return node.Controller == leadsRaft })
	if i < 0 {
		return 0, errors.Join(errors.New("found no node to signal"), err)
	}
	return nodes[i].ID, nil
}

// pickTopic creates topics, whose leaders take turns, until one's leader suits.
func (n *leatNode) pickTopic(ctx context.Context, s shape, suits func(leader int) bool) (load.LeatTopic, error) {
	for i := range 2 * len(n.servers) {
		topic := load.LeatTopic{Client: n.Client, Name: fmt.Sprint(topicName, "-", i)}
		if err := createTopic(ctx, topic, s); err != nil {
			return topic, err
		}
		partitions, err := n.Client.Admin().Partitions(ctx, topic.Name)
		if err != nil || suits(partitions[0].Leader) {
			return topic, err
		}
	}
	return load.LeatTopic{}, errors.New("no new topic got the leader that the fault needs")
}
