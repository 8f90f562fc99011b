package cli_test

import (
	"encoding/json"
	"os"
	"strings"
	"syscall"
	"testing"
)

func TestFixturesKeepToThemselvesAndLeaveNothing(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	temporary, elsewhere := t.TempDir(), refusingAddress(t)
	s.setenv("TMPDIR", temporary)
	for _, name := range []string{"JOIN", "LISTEN", "HTTP", "ADVERTISE", "CONFIG", "CREDENTIALS", "ROLES", "TOKEN", "CA_CERT"} {
		s.setenv("LEAT_"+name, elsewhere)
	}
	start := func() (*process, *os.File) {
		server := s.command("server", "--ephemeral", "--fixture")
		input := server.pipeIn()
		var node nodeStatus
		check(t, json.Unmarshal([]byte(server.start().stdout.await(`.*\n`)), &node))
		check(t, connect(t, node.Addr).Admin().CreateTopic(t.Context(), "t"))
		return server, input
	}
	orphaned, input := start()
	terminated, _ := start()

	check(t, input.Close())
	orphaned.wantExit(0, "standard input has closed")
	terminated.signal(syscall.SIGTERM)
	terminated.wantExit(0)
	if left, _ := os.ReadDir(temporary); len(left) > 0 {
		t.Errorf("they left %v behind", left)
	}
}

func TestAFixtureSaysThatItsInputClosedTooSoon(t *testing.T) {
	t.Parallel()
	peers := strings.Join([]string{newLink(t).address(), refusingAddress(t)}, ",") // so that it is never ready
	newShell(t).expect("server --ephemeral --fixture --peers "+peers, 1, "standard input has closed; give .* a pipe")
}
