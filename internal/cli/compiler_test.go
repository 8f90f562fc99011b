package cli_test

import (
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/leatstream/leat/internal/transform/wasmtest"
)

func TestTheCompilerEndsWithItsNode(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	server, node := s.server("--data-dir", t.TempDir())
	s.setenv("LEAT_CLUSTER", node.Addr)
	s.command("sm", "create", "costly", "--wasm-file", s.file(string(wasmtest.CostlyToCompile()))).start()

	// find returns the id of the first process that matches.
	find := func(matches func(pid, parent, state string, residentKiB int) bool) (pid string) {
		output, err := exec.Command("ps", "-A", "-o", "pid=,ppid=,state=,rss=").Output()
		check(t, err)
		for line := range strings.Lines(string(output)) {
			f := strings.Fields(line)
			if residentKiB, _ := strconv.Atoi(f[3]); matches(f[0], f[1], f[2], residentKiB) {
				return f[0]
			}
		}
		return ""
	}
	var compiler string
	if !eventually(func() bool {
		compiler = find(func(_, parent, _ string, residentKiB int) bool {
			return parent == strconv.Itoa(server.Process.Pid) && residentKiB > 100<<10 // it is at work
		})
		return compiler != ""
	}) {
		t.Fatal("the node started no compiler")
	}

	server.kill()
	if !eventually(func() bool {
		return find(func(pid, _, state string, residentKiB int) bool {
			if pid == compiler && residentKiB > 1<<20 {
				t.Fatal("the compiler went on without its node")
			}
			return pid == compiler && state[0] != 'Z'
		}) == ""
	}) {
		t.Error("the compiler outlived its node")
	}
}
