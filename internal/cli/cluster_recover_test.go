package cli_test

import (
	"os"
	"testing"
)

func TestALocalClusterIsRecoveredFromOneNode(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.startCluster("--spu", "4")
	s.run("topic", "create", "t", "-r", "4")
	s.produce("kept\n")
	nodes := s.status().Nodes
	command := "cluster recover --data-dir " + nodes[1].DataDir
	s.expect(command+" --force", 1, "is running; run `leat cluster shutdown` first")
	s.run("cluster", "shutdown")
	check(t, os.RemoveAll(nodes[0].DataDir))
	check(t, os.RemoveAll(nodes[2].DataDir))
	s.expect("cluster resume", 1, "node 1 has lost its data folder.*`leat cluster recover`")

	s.expect("cluster recover", 2, "--data-dir")
	s.expect("cluster recover --force --data-dir "+nodes[0].DataDir, 1, "is not a node's data folder")
	s.expect("cluster recover --force --data-dir "+nodes[3].DataDir, 1, "has never been a controller's")
	s.expect(command, 2, "knows of 4 nodes and 1 topic", "Records that only the lost nodes held", "Node 3 is gone", "pass --force")
	s.expect("cluster resume", 1, "node 1 has lost its data folder")

	s.expect(command+" --force", 0, "node 2 is now the only controller")
	s.run("cluster", "resume")
	s.awaitHealth()
	s.produce("new\n")
	s.run("cluster", "shutdown")
	s.run("cluster", "resume")
	wantText(t, s.run("consume", "t", "-Bd"), "kept\nnew\n")
}
