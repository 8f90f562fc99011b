package cli_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/leatstream/leat/internal/transform/wasmtest"
)

// TestScripts runs testdata/script. Beside testscript's commands, there are:
//
//	start-cluster              start a local cluster on free ports, and use it
//	exits STATUS leat ARG...   expect that status, and an error as the last line
//	procedure HEADING          run the commands under a heading of docs/operations.md
//	printf FILE TEXT [COUNT]   write text, with Go's escapes, COUNT times
//	seq FILE N                 write the lines 1 to N
//	guest NAME                 write the test module NAME.wasm
func TestScripts(t *testing.T) {
	t.Parallel()
	nowhere := refusingAddress(t)
	testscript.Run(t, testscript.Params{
		Dir:                 filepath.Join("testdata", "script"),
		RequireExplicitExec: true,
		Deadline:            time.Now().Add(5 * hangGuard),
		Setup: func(env *testscript.Env) error {
			env.Vars = append(env.Vars, leatVariables(filepath.Join(env.WorkDir, "home"), nowhere)...)
			env.Setenv("NOWHERE", nowhere)
			env.Values[testKey{}] = env.T()
			env.Defer(func() { deleteCluster(t, env.Vars) })
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"start-cluster": scriptStartCluster,
			"exits":         scriptExits,
			"printf":        scriptPrintf,
			"seq":           scriptSeq,
			"procedure":     scriptProcedure,
			"guest":         scriptGuest,
		},
	})
}

// testKey finds a script's testing.TB among its values.
type testKey struct{}

func deleteCluster(t testing.TB, environment []string) {
	cmd := exec.Command("leat", "cluster", "delete", "--force")
	cmd.Env = environment
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("deleting the cluster: %v: %s", err, output)
	}
}

func scriptStartCluster(ts *testscript.TestScript, _ bool, _ []string) {
	ts.Setenv("LEAT_CLUSTER", "")
	ts.Check(ts.Exec("leat", "cluster", "start", "--port", "0"))
}

func scriptProcedure(ts *testscript.TestScript, _ bool, args []string) {
	commands, err := procedure(args[0])
	ts.Check(err)
	ts.Check(ts.Exec("sh", "-ec", commands))
}

// procedure returns the first commands under a heading of docs/operations.md, as they are written.
func procedure(heading string) (string, error) {
	manual, err := os.ReadFile("../../docs/operations.md")
	if err != nil {
		return "", err
	}
	_, section, _ := strings.Cut(string(manual), "\n## "+heading+"\n")
	section, _, _ = strings.Cut(section, "\n## ")
	_, commands, found := strings.Cut(section, "```sh\n")
	if commands, _, _ = strings.Cut(commands, "```"); !found {
		return "", fmt.Errorf("%q has no commands", heading)
	}
	return commands, nil
}

func scriptExits(ts *testscript.TestScript, _ bool, args []string) {
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); !ok || strconv.Itoa(exit.ExitCode()) != args[0] {
		ts.Fatalf("got %v, want exit status %s", err, args[0])
	}
	lines := strings.Split(strings.TrimSpace(ts.ReadFile("stderr")), "\n")
	if last := lines[len(lines)-1]; !strings.HasPrefix(last, "leat: ") {
		ts.Fatalf("the last line is not an error: %q", last)
	}
}

func scriptPrintf(ts *testscript.TestScript, _ bool, args []string) {
	text, err := strconv.Unquote(`"` + args[1] + `"`)
	ts.Check(err)
	if len(args) > 2 {
		text = strings.Repeat(text, scriptNumber(ts, args[2]))
	}
	writeScriptFile(ts, args[0], text)
}

func scriptSeq(ts *testscript.TestScript, _ bool, args []string) {
	writeScriptFile(ts, args[0], sequence(scriptNumber(ts, args[1])))
}

func scriptGuest(ts *testscript.TestScript, _ bool, args []string) {
	var wasm []byte
	switch t := ts.Value(testKey{}).(testing.TB); args[0] {
	case "keep":
		wasm = wasmtest.KeepAll()
	case "drop":
		wasm = wasmtest.DropAll()
	case "dedup":
		wasm = wasmtest.Dedup()
	case "echo":
		wasm = wasmtest.Echo()
	case "sum":
		wasm = wasmtest.Sum(t)
	case "repeat":
		wasm = wasmtest.Repeat(t)
	default:
		ts.Fatalf("there is no guest %q", args[0])
	}
	writeScriptFile(ts, args[0]+".wasm", string(wasm))
}

func scriptNumber(ts *testscript.TestScript, text string) int {
	n, err := strconv.Atoi(text)
	ts.Check(err)
	return n
}

func writeScriptFile(ts *testscript.TestScript, name, text string) {
	ts.Check(os.WriteFile(ts.MkAbs(name), []byte(text), 0o600))
}
