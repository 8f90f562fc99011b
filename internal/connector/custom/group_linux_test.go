package custom_test

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/leatstream/leat/internal/connector/connectortest"
	"github.com/leatstream/leat/leattest"
)

// stubborn holds a FIFO open in a process of its own, and neither heeds SIGTERM.
const stubborn = `trap '' TERM; (echo up; exec sleep 100) > alive & wait`

// watch returns once the script is up, with a function that waits for all of it to be gone.
func (s *site) watch(start func()) (awaitEnd func()) {
	path := filepath.Join(s.StateDir, "alive")
	s.must(syscall.Mkfifo(path, 0o600))
	start()
	alive, err := os.Open(path)
	s.must(err)
	return func() {
		defer alive.Close()
		s.must(alive.SetReadDeadline(time.Now().Add(time.Minute)))
		_, err := io.ReadAll(alive)
		s.must(err)
	}
}

func TestAStopEndsTheWholeGroup(t *testing.T) {
	s := newSite(t, stubborn)
	var run *connectortest.Run
	awaitEnd := s.watch(func() { run = s.start("") })
	s.must(run.Stop())
	awaitEnd()
}

func TestAnExitEndsTheWholeGroup(t *testing.T) {
	s := newSite(t, `exec 3> alive; sleep 100 &`)
	s.watch(func() { s.start("") })()
}

func TestTheWholeGroupDiesWithAKilledNode(t *testing.T) {
	if dir := os.Getenv("NODE_CONNECTORS"); dir != "" {
		options := connectortest.Options{ExecutableDir: dir, StateDir: os.Getenv("NODE_STATE")}
		t.Fatal(options.Start(t, leattest.Start(t).Client(), "{name: c, type: mine, topic: t}").Wait())
	}
	s := newSite(t, `echo first; read -r stored; `+stubborn)
	node := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	node.Env = []string{"NODE_CONNECTORS=" + s.ExecutableDir, "NODE_STATE=" + s.StateDir, "TMPDIR=" + t.TempDir()}
	awaitEnd := s.watch(func() { s.must(node.Start()) })
	s.must(node.Process.Kill())
	expectError(t, node.Wait(), "killed")
	awaitEnd()
}
