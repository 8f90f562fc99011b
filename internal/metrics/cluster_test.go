package metrics_test

import (
	"fmt"
	"maps"
	"testing"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/nodetest"
	"github.com/leatstream/leat/internal/testcluster"
)

func lags(first, second float64) page {
	return page{
		`leat_consumer_lag_records{consumer="g",partition="0",topic="t"}`: first,
		`leat_consumer_lag_records{consumer="g",partition="1",topic="t"}`: second,
	}
}

func TestLagIsReportedOnceAcrossTruncationAndFailover(t *testing.T) {
	t.Parallel()
	g := nodetest.NewGuard(t, nodetest.Patience)
	cluster := nodetest.StartCluster(g, 1, testcluster.DefaultRoles(3))
	c, read := cluster.Client(), func() page { return sum(g, cluster.Cluster) }
	controller, err := cluster.AwaitController(g.Ctx, func(int) bool { return true })
	g.Must(err)
	second, third := controller%3+1, (controller+1)%3+1
	g.Must(c.Admin().CreateTopic(g.Ctx, "t", client.ReplicaAssignment([][]int{{controller, second, third}, {second, third, controller}})))
	produce(g, c, 0, 10)
	catchUp(g, c, "t", client.Group("g"))
	produce(g, c, 0, 30)
	produce(g, c, 1, 7)
	want := lags(30, 7)
	maps.Copy(want, page{
		`leat_consumer_offset{consumer="g",partition="0",topic="t"}`: 10, `leat_consumer_members{consumer="g",topic="t"}`: 0,
		`leat_produced_records_total{topic="t"}`: 47, `leat_partitions{topic="t"}`: 2, "leat_raft_leader": 1, "leat_raft_quorum": 3,
	})
	await(t, g, read, want)

	g.Must(c.Admin().Truncate(g.Ctx, "t", 25, 0))
	await(t, g, read, lags(15, 7))

	before := scrape(g, cluster.Cluster, second)
	cluster.Kill(controller)
	produce(g, c, 0, 2)
	want = lags(17, 7)
	maps.Copy(want, page{"leat_raft_leader": 1, fmt.Sprintf(`leat_cluster_node_online{node="%d"}`, controller): 0})
	await(t, g, read, want)
	after := scrape(g, cluster.Cluster, second)
	for _, series := range []string{"leat_raft_term", "leat_raft_leader_changes_total"} {
		if after[series] <= before[series] {
			t.Errorf("%s went from %v to %v", series, before[series], after[series])
		}
	}

	cluster.Kill(third)
	await(t, g, read, page{"leat_raft_quorum": 0, "leat_raft_leader": 0, `leat_replicas{topic="t"}`: 2})
	if found := read().with("leat_consumer_"); found != nil {
		t.Errorf("a controller that does not lead reports %q", found)
	}
}

func troubles(underReplicated, belowMinimum, leaderless float64) page {
	return page{
		`leat_partitions_under_replicated{topic="t"}`:  underReplicated,
		`leat_partitions_below_min_in_sync{topic="t"}`: belowMinimum,
		`leat_partitions_leaderless{topic="t"}`:        leaderless,
	}
}

func TestInSyncSetsShowEachLostReplica(t *testing.T) {
	t.Parallel()
	g := nodetest.NewGuard(t, nodetest.Patience)
	cluster := nodetest.StartCluster(g, 1, nodetest.Apart(3, 1))
	c, read := cluster.Client(), func() page { return sum(g, cluster.Cluster) }
	behind := func(second, third float64) page {
		return page{`leat_follower_lag_records{follower="2",topic="t"}`: second, `leat_follower_lag_records{follower="3",topic="t"}`: third}
	}
	g.Must(c.Admin().CreateTopic(g.Ctx, "t", client.ReplicaAssignment([][]int{{1, 2, 3}}), client.MinInSync(2)))
	catchUp(g, c, "t", client.Named("g"))
	produce(g, c, 0, 10)
	await(t, g, read, troubles(0, 0, 0))
	await(t, g, read, behind(0, 0))

	cluster.Stop(3)
	produce(g, c, 0, 25)
	await(t, g, read, troubles(1, 0, 0))
	await(t, g, read, behind(0, 25))
	lag := page{`leat_consumer_lag_records{consumer="g",partition="0",topic="t"}`: 35}
	await(t, g, read, lag)
	cluster.Stop(2)
	await(t, g, read, troubles(1, 1, 0))
	cluster.Stop(1)
	await(t, g, read, troubles(1, 1, 1))
	read().want(t, lag) // by the last that its leader said

	cluster.Start(1, 2, 3)
	await(t, g, read, troubles(0, 0, 0))
	await(t, g, read, behind(0, 0))
	read().want(t, page{`leat_cluster_node_online{node="3"}`: 1, `leat_replicas{topic="t"}`: 3})
	scrape(g, cluster.Cluster, 4).wantPositive(t, "leat_disk_size_bytes")
}
