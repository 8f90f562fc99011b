package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/load"
)

// keysPerPartition makes it all but certain that every partition gets a record.
const keysPerPartition = 20

// wideTopic creates a topic of many partitions, leaves it idle, and kills a node.
func (l *lab) wideTopic(s shape, partitions int) scenario {
	w := load.Workload{RecordSize: int(s.size), Keys: keysPerPartition * partitions, Count: int64(keysPerPartition * partitions)}
	run := func(ctx context.Context, dir string) ([]float64, error) {
		cluster, err := l.startLeatCluster(ctx, dir, s.replicas, access{})
		if err != nil {
			return nil, err
		}
		defer cluster.close()
		// timeToWrite times an event, and then a write to every partition.
		timeToWrite := func(event func() error) (float64, error) {
			if err := l.settle(); err != nil {
				return 0, err
			}
			start := time.Now()
			if err := event(); err != nil {
				return 0, err
			}
			_, _, err := load.Produce(ctx, cluster, w)
			return millisecondsOf(time.Since(start)), err
		}

		created, err := timeToWrite(func() error { return createTopic(ctx, cluster.LeatTopic, s, client.Partitions(partitions)) })
		if err != nil {
			return nil, err
		}
		idle, err := l.busiestAtRest(ctx, cluster.servers)
		if err != nil {
			return nil, err
		}
		victim, err := cluster.pickNode(ctx, false)
		if err != nil {
			return nil, err
		}
		failedOver, err := timeToWrite(func() error {
			cluster.servers[victim-1].kill()
			return nil
		})
		if err != nil {
			return nil, err
		}
		return []float64{created, idle, failedOver}, cluster.checkSpread(ctx, 2*w.Count)
	}
	name := func(kind string) string { return s.name(kind, fmt.Sprint(partitions, "-partitions")) }
	return scenario{
		rows: []row{
			{name: name("create"), unit: milliseconds},
			{name: name("idle-cpu"), unit: percentOfCore},
			{name: name("failover"), unit: milliseconds},
		},
		trials: []trial{{leatColumn, run}},
	}
}

// checkSpread checks that the topic has so many records, and some in each partition.
func (n *leatNode) checkSpread(ctx context.Context, want int64) error {
	partitions, err := n.Client.Admin().Partitions(ctx, topicName)
	var stored int64
	for _, p := range partitions {
		if p.EndOffset == 0 {
			return errors.Join(fmt.Errorf("partition %d shows no record", p.Partition), p.Err)
		}
		stored += p.EndOffset
	}
	if err == nil && stored != want {
		return fmt.Errorf("%d records are stored, of %d that were acknowledged", stored, want)
	}
	return err
}

// busiestAtRest returns the percentage of a core that the busiest server uses,
// over long enough to include the controller's periodic work.
func (l *lab) busiestAtRest(ctx context.Context, all servers) (busiest float64, err error) {
	if err := pause(ctx, l.briefly()); err != nil {
		return 0, err
	}
	before, err := all.cpuTimes()
	if err != nil {
		return 0, err
	}
	start := time.Now()
	if err := pause(ctx, 4*l.duration); err != nil {
		return 0, err
	}
	after, err := all.cpuTimes()
	for i := range after {
		busiest = max(busiest, 100*float64(after[i]-before[i])/float64(time.Since(start)))
	}
	return busiest, err
}
