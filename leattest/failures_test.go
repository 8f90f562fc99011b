package leattest_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/leattest"
)

func wantInSync(t *testing.T, c *client.Client, nodes int) {
	t.Helper()
	partitions, err := c.Admin().Partitions(t.Context(), "t")
	if err != nil || len(partitions[0].InSync) != nodes || partitions[0].EndOffset != 1 {
		t.Fatalf("got %+v, %v", partitions, err)
	}
}

func TestNodesRestartOneByOneWithTheirAddressesAndData(t *testing.T) {
	t.Parallel()
	for _, size := range []int{1, 2, 3} {
		t.Run(fmt.Sprint(size), func(t *testing.T) {
			t.Parallel()
			cluster := leattest.Start(t, leattest.Nodes(size))
			roundTrip(t, cluster.Client(), "kept")
			for id := size; id > 0; id-- {
				cluster.Stop(id)
			}
			for id := size; id > 0; id-- {
				cluster.Restart(id) // the first has no quorum to wait for
			}
			cluster.AwaitHealthy()

			nodes, err := cluster.Client().Admin().Nodes(t.Context())
			var addresses []string
			for _, node := range nodes {
				addresses = append(addresses, node.Address)
			}
			if err != nil || !slices.Equal(addresses, cluster.Addrs()) {
				t.Errorf("the nodes are at %v, %v", addresses, err)
			}
			wantInSync(t, cluster.Client(), map[int]int{1: 1, 2: 1, 3: 3}[size])
		})
	}
}

func TestAnIsolatedLeaderIsReplacedAndComesBack(t *testing.T) {
	t.Parallel()
	cluster := leattest.Start(t, leattest.Nodes(3))
	roundTrip(t, cluster.Client(), "kept")
	isolated := cluster.Leader("t", 0)
	cluster.Isolate(isolated)
	if leader, controller := cluster.Leader("t", 0), cluster.Controller(); leader == isolated || controller == isolated {
		t.Errorf("node %d is isolated; node %d leads the partition, and node %d the controllers", isolated, leader, controller)
	}

	further, err := cluster.Connect(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer further.Close()
	if nodes, err := further.Admin().Nodes(t.Context()); err != nil || nodes[isolated-1].Online {
		t.Errorf("got %+v, %v", nodes, err)
	}
	cluster.Heal()
	cluster.AwaitHealthy()
	if health, err := further.Admin().Health(t.Context()); err != nil || len(health.Problems) > 0 {
		t.Errorf("got %+v, %v", health, err)
	}
}

func TestMistakesAreNamed(t *testing.T) {
	t.Parallel()
	if _, err := leattest.New(t.Context(), leattest.Nodes(0)); err == nil {
		t.Error("a cluster of no nodes has started")
	}
	cluster, err := leattest.New(t.Context())
	check(err)
	defer cluster.Close()
	check(cluster.Client().Admin().CreateTopic(t.Context(), "t"))
	for want, mistake := range map[string]func(){
		"there is no node 2":   func() { cluster.Kill(2) },
		"no such partition":    func() { cluster.Leader("t", 1) },
		"call Restart or Heal": func() { cluster.Isolate(1); defer cluster.Heal(); cluster.AwaitHealthy() },
		`topic "absent"`:       func() { cluster.Leader("absent", 0) },
	} {
		func() {
			defer func() {
				if got := fmt.Sprint(recover()); !strings.Contains(got, want) {
					t.Errorf("got %q, want %q", got, want)
				}
			}()
			mistake()
		}()
	}
}
