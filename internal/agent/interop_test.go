//go:build interop

package agent_test

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// python returns the lines that a program prints.
func (s *site) python(args ...string) []string {
	s.t.Helper()
	cmd := exec.CommandContext(s.Ctx, "python3", append([]string{"-B"}, args...)...)
	cmd.Stderr = s.t.Output()
	out, err := cmd.Output()
	if err != nil {
		s.t.Fatalf("python3 with the packages of .ci/requirements.txt: %v\n%s", err, out)
	}
	return strings.Split(strings.TrimSpace(string(out)), "\n")
}

func (s *site) socketURL(at int) string {
	return strings.Replace(s.url(at, ""), "http://127.0.0.1", "ws://localhost", 1)
}

func wantLines(t *testing.T, got []string, want ...string) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestInteropWebsocketClientsCommandsAreInTheTopic(t *testing.T) {
	s := plan{}.start(t)
	s.python("testdata/publish.py", s.socketURL(1))
	s.awaitMetric(1, "leat_agent_sockets", 0)

	manual, err := os.ReadFile("../../docs/agents.md")
	s.Must(err)
	script := regexp.MustCompile("(?s)```python\n(import websocket.*?)```").FindStringSubmatch(string(manual))[1]
	before, after, found := strings.Cut(script, "ws://localhost:9001")
	if !found {
		t.Fatal("the manual's script has another address")
	}
	wantLines(t, s.python("-c", before+s.socketURL(1)+after), `@linked(node:"/unit/foo",lane:publish) @synced(node:"/unit/foo",lane:publish)`)

	var got []string
	for _, record := range s.stored("unit-events") {
		got = append(got, string(record.Key)+" "+string(record.Value))
	}
	wantLines(t, got, `/unit/foo "PushOption1"`, `/unit/foo 42`, `/unit/foo {"bikes":[1,2],"name":"Gare du Nord é"}`, `/unit/foo {"bikes":3}`)
}

func TestInteropSwimsPythonClientWritesOnOneNodeAndSeesItOnAnother(t *testing.T) {
	s := plan{roles: twoNodes}.start(t)
	wantLines(t, s.python("testdata/cart.py", s.socketURL(1), s.socketURL(2)),
		"update FromClientLink 25", "update FromClientLink 25", "update /unit/0/FromClientLink 25",
		"update /unit/7 2.5", "2.5", "update Returned at once", "remove Returned")
	s.wantGet(2, "/agents/city?lane=carts", 200, `{"/unit/0/FromClientLink":25}`)
}
