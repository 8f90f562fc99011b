package cli_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
)

func TestAClusterOfThreeSurvivesTheLossOfEachNode(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.startCluster("--spu", "3")
	first := s.status()
	if len(first.Nodes) != 3 || len(first.Problems) > 0 {
		t.Fatalf("a new cluster is %+v", first)
	}
	for _, node := range first.Nodes {
		wantMatch(t, s.run("profile", "list"), node.Addr)
	}
	s.run("topic", "create", "t")
	var sent string
	goOn := func(lines string) {
		t.Helper()
		s.produce(lines)
		sent += lines
		wantText(t, s.run("consume", "t", "-Bd"), sent)
	}
	goOn(sequence(1000))

	dead := first.Nodes[s.partitions()[0].Leader-1]
	s.signalNode(dead.ID, syscall.SIGKILL)
	goOn("after a kill\n")
	s.awaitStatus(fmt.Sprintf(`(?s)- node %d is offline.*- partition t/0 .* out of sync.*leat cluster resume`, dead.ID))
	s.expect("cluster resume", 0, fmt.Sprintf("started node %d\n", dead.ID))
	s.awaitHealth()
	s.expect("cluster start --spu 3", 0, "already running")

	// C5: a controller comes back without its raft log, and founds no second cluster.
	s.signalNode(1, syscall.SIGKILL)
	check(t, os.RemoveAll(first.Nodes[0].DataDir))
	s.expect("cluster resume", 0, "node 1 began with an empty data folder")
	s.awaitHealth()
	goOn("after a wipe\n")

	s.expect("node replace 2", 1, "node 2 is online")
	s.signalNode(2, syscall.SIGKILL)
	s.answer("n\n", "node replace 2").wantExit(1, "Give up the data of node 2", "nothing was changed")
	s.answer("y\n", "node replace 2").wantExit(0, `run:\s+leat cluster resume`)
	s.run("cluster", "shutdown")
	s.expect("cluster resume", 0, "node 2 began with an empty data folder")
	s.awaitHealth()
	goOn("after a replacement\n")

	// Only the node that was never emptied is lost now, so the two refills must be whole.
	s.signalNode(3, syscall.SIGKILL)
	goOn("after the last old copy\n")

	// C4: the first address hangs, and the one controller that is left has no quorum.
	s.signalNode(1, syscall.SIGSTOP)
	s.awaitStatus("quorum")
	s.expect("cluster shutdown", 0, "^the local cluster is stopped")
	check(t, os.Remove(filepath.Join(filepath.Dir(dead.DataDir), "nodes.json"))) // their logs still say where the nodes were
	s.run("cluster", "resume")
	goOn("after a shutdown\n")

	last := s.status()
	for i, node := range last.Nodes {
		if !node.Online || node.Addr != first.Nodes[i].Addr || node.HTTP != first.Nodes[i].HTTP {
			t.Errorf("it began as %+v, and ended as %+v", first.Nodes[i], node)
		}
	}
	s.signalNode(2, syscall.SIGSTOP)
	s.run("cluster", "delete", "--force")
	for _, node := range last.Nodes {
		wantGone(t, node)
	}
}

func TestNodesAndPartitionsAreCaredForUnderLoad(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.startCluster("--spu", "3")
	s.run("topic", "create", "t", "-p", "3", "-r", "3", "--min-in-sync", "2")
	traffic := s.startTraffic()
	s.expect("node drain 3", 1, "node 3")

	s.expect("cluster start --spu 4", 0, "started node 4\n")
	s.expect("cluster start --spu 3", 1, "has 4 nodes, not 3")
	fourth := s.status().Nodes[3]
	wantText(t, strings.Join(fourth.Roles, ","), "spu")
	s.expect("partition rebalance", 0, `balanced; \d (was|were) changed`)
	wantMatch(t, s.run("node", "list"), `(?m)^4 .* spu +online +false +false +2 +[01]$`)
	traffic.awaitMore()

	s.expect("node drain 4", 0, "node 4 is drained")
	s.wantNothingOn(4)
	s.expect("partition move t/0 --to 4,2,1", 1, "node 4 is draining")
	s.expect("node drain 4 --cancel", 0, "may hold replicas again")
	traffic.awaitMore()

	// A move to a node that hangs says why it waits, and outlives its command.
	s.signalNode(4, syscall.SIGSTOP)
	move := s.terminal("partition", "move", "t/0", "--to", "4,2,1")
	move.screen.await(`Waiting for the move of t/0: 1 partition to go`)
	move.screen.await(`the move of t/0 is waiting: node 4 is offline`)
	move.press(ctrlC)
	move.wantExit(1, "interrupted, but the move of t/0 goes on")
	wantMatch(t, s.run("topic", "describe", "t"), `\(moving to 4,2,1\)`)
	s.signalNode(4, syscall.SIGCONT)
	s.expect("partition move t/0 --to 4,2,1", 0, "t/0 is on nodes 4, 2 and 1")
	s.expect("partition elect t/0", 0, "node 4 leads t/0")
	if p := s.partitions()[0]; p.Leader != 4 || !slices.Equal(p.Replicas, []int{4, 2, 1}) {
		t.Fatalf("t/0 is %+v", p)
	}
	traffic.awaitMore()

	// A controller leaves for good.
	s.expect("node remove 3", 1, "leat node drain 3")
	third := s.status().Nodes[2]
	s.expect("node drain 3 --no-wait", 0, "the drain of node 3 has begun")
	s.expect("node drain 3", 0)
	s.wantNothingOn(3)
	s.answer("n\n", "node remove 3").wantExit(1, "nothing was changed")
	s.terminal("node", "remove", "3", "--force").wantExit(0, "node 3 removed", "only 2 controllers are left")
	wantGone(t, third)
	s.expect("cluster start --spu 4", 0, "already running", "still counts node 3")
	wantText(t, s.run("__complete", "partition", "move", "t/0", "--to", "4,"), "4,1\n4,2\n:6\n")
	traffic.awaitMore()
	traffic.finish()

	s.run("cluster", "shutdown")
	s.run("cluster", "resume")
	if nodes := s.status().Nodes; len(nodes) != 3 || strings.Contains(s.run("profile", "list"), third.Addr) {
		t.Errorf("node 3 is back: %+v", nodes)
	}
	traffic.wantAllOnce(s.run("consume", "t", "-Bd", "-F", trafficFormat))
}
