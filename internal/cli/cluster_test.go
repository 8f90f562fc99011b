package cli_test

import (
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/leatstream/leat/internal/localcluster"
)

func TestResumeKeepsThePortsUnlessTheyAreTaken(t *testing.T) {
	t.Parallel()
	s := newShellWithTopic(t)
	s.produce("kept\n")
	first := s.node()
	s.run("cluster", "shutdown")
	s.run("cluster", "resume")
	second := s.node()
	if second.Addr != first.Addr || second.HTTP != first.HTTP || second.PID == first.PID {
		t.Fatalf("it was %+v, and came back as %+v", first, second)
	}

	s.run("cluster", "shutdown")
	squatter, err := net.Listen("tcp", first.Addr)
	check(t, err)
	defer squatter.Close()
	s.run("cluster", "resume")
	if third := s.node(); third.Addr == first.Addr {
		t.Fatalf("it claims to be at %s, which is taken", third.Addr)
	}
	wantText(t, s.run("consume", "t", "-Bd"), "kept\n")
}

func TestStartNamesAPortThatIsTaken(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	_, port, err := net.SplitHostPort(newLink(t).address())
	check(t, err)
	s.command("cluster", "start", "--port", port, "--http-port", "0").start().wantExit(1, "port "+port+" is in use;.* --port")
	s.command("cluster", "start", "--port", "0", "--http-port", port).start().wantExit(1, "port "+port+" is in use;.* --http-port")
	s.command("cluster", "resume").start().wantExit(1, "there is no local cluster")

	s.startCluster()
	s.command("cluster", "start", "--port", port).start().wantExit(1, "already running.*leat cluster shutdown")
}

func TestStartsAtOnceMakeOneCluster(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	var starts []*process
	for range 4 {
		starts = append(starts, s.command("cluster", "start", "--port", "0").start())
	}
	var said string
	for _, start := range starts {
		start.wantExit(0)
		said += start.stderr.String()
	}
	s.setenv("LEAT_CLUSTER", "")
	addr := s.node().Addr
	if strings.Count(said, "is running at "+addr) != 1 || strings.Count(said, "is already running at "+addr) != 3 {
		t.Errorf("they said:\n%s", said)
	}
}

func TestTheClusterOutlivesItsTerminal(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.terminal("cluster", "start", "--port", "0").wantExit(0) // the terminal hangs up
	s.setenv("LEAT_CLUSTER", "")
	s.run("topic", "create", "t")
}

func TestAStrangerIsNeverTakenForTheNode(t *testing.T) {
	t.Parallel()
	s := newShellWithTopic(t)
	ours := s.node()
	check(t, syscall.Kill(ours.PID, syscall.SIGKILL))
	s.run("cluster", "shutdown")

	// It is the same program, at the same address.
	stranger, _ := s.server("--data-dir", t.TempDir(), "--listen", ours.Addr)
	if seen := s.node(); seen.PID != 0 || seen.DataDir != "" {
		t.Errorf("the status of another cluster is %+v", seen)
	}
	s.run("cluster", "shutdown")
	s.run("cluster", "delete", "--force")
	s.run("topic", "list", "--cluster", ours.Addr)
	stranger.kill()
}

func TestAPausedNodeIsReportedAndCanBeStopped(t *testing.T) {
	t.Parallel()
	s := newShellWithTopic(t)
	check(t, syscall.Kill(s.node().PID, syscall.SIGSTOP))
	list, start := s.command("topic", "list").start(), s.command("cluster", "start").start()
	list.wantExit(1, "no leat cluster answers.*node-1.out")
	start.wantExit(1, `running as process \d+ but does not answer`)
	s.run("cluster", "shutdown")
	s.run("cluster", "start")
	s.run("topic", "describe", "t")
}

func TestAFailedStartNamesItsNodeAndLeavesNoProcess(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	home := t.TempDir()
	s.setenv("LEAT_HOME", home)
	obstacle := filepath.Join(home, "cluster", "node-2") // a file, where a folder has to be
	check(t, os.MkdirAll(filepath.Dir(obstacle), 0o700))
	check(t, os.WriteFile(obstacle, nil, 0o600))
	s.expect("cluster start --spu 3 --port 0", 1, `^leat: node 2 did not start: .*not a directory.*its log is \S+node-2.out\)\n$`)
	claims, err := filepath.Glob(filepath.Join(home, "cluster", "*.claim"))
	check(t, err)
	for _, claim := range claims {
		check(t, localcluster.Claim(claim)) // no process holds it
		check(t, os.Remove(claim))
	}
	s.expect("cluster resume", 1, "there is no local cluster")
}

func TestALoneNodeGrowsIntoThreeControllers(t *testing.T) {
	t.Parallel()
	s := newShellWithTopic(t)
	s.produce("kept\n")
	s.expect("cluster start --spu 3", 0, "started nodes 2 and 3")
	s.expect("partition move t/0 --to 3", 0)
	s.signalNode(1, syscall.SIGTERM)
	s.run("topic", "create", "another", "-r", "2")
	wantText(t, s.run("consume", "t", "-Bd"), "kept\n")
	s.expect("cluster start --port 1", 1, "controllers know each other by their ports")
}

// C4: the only node that is left has no controller, and still knows the cluster.
func TestStatusAnswersWithNoControllerLeft(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.startCluster("--spu", "2")
	s.signalNode(1, syscall.SIGKILL)
	s.awaitStatus(`(?s)\n1 [^\n]* offline .*\n2 [^\n]* online .*no quorum.*leat cluster resume`)
	wantMatch(t, s.run("node", "list"), `(?m)^2 .* - +-$`)
	s.expect("cluster resume", 0, "started node 1\n")
}
