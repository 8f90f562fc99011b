//go:build interop

package examples_test

import (
	"bufio"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/leattest"
)

// hangGuard is far longer than any program here runs. It only turns a hang into a failure.
const hangGuard = 4 * time.Minute

// A workspace is a copy of an example, so that what it generates stays out of the checkout.
type workspace struct {
	t   *testing.T
	dir string
	env []string
}

func newWorkspace(t *testing.T, example string, sources ...string) workspace {
	root := t.TempDir()
	w := workspace{t: t, dir: filepath.Join(root, "examples", example), env: os.Environ()}
	check(t, os.CopyFS(filepath.Join(root, "proto"), os.DirFS("../proto")))
	for _, pattern := range sources {
		paths, err := filepath.Glob(filepath.Join(example, pattern))
		check(t, err)
		for _, path := range paths {
			content, err := os.ReadFile(path)
			check(t, err)
			copied := filepath.Join(root, "examples", path)
			check(t, os.MkdirAll(filepath.Dir(copied), 0o755))
			check(t, os.WriteFile(copied, content, 0o644))
		}
	}
	return w
}

// with returns the workspace for a subtest, with further variables.
func (w workspace) with(t *testing.T, variables ...string) workspace {
	return workspace{t, w.dir, slices.Concat(w.env, variables)}
}

func (w workspace) command(name string, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(w.t.Context(), hangGuard)
	w.t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Dir, cmd.Env, cmd.Stderr = w.dir, w.env, w.t.Output()
	cmd.WaitDelay = hangGuard
	return cmd
}

// run returns the output of a command that must succeed.
func (w workspace) run(input, name string, args ...string) string {
	w.t.Helper()
	cmd := w.command(name, args...)
	cmd.Stdin = strings.NewReader(input)
	output, err := cmd.Output()
	if err != nil {
		w.t.Fatalf("%s: %v\n%s", cmd.Args, err, output)
	}
	return string(output)
}

// A program runs until it is killed or its test ends. It blocks once its lines are not taken.
type program struct {
	*os.Process
	lines chan string
}

func (w workspace) startPython(args ...string) program {
	w.t.Helper()
	cmd := w.command("python3", args...)
	output, err := cmd.StdoutPipe()
	check(w.t, err)
	check(w.t, cmd.Start())
	p := program{cmd.Process, make(chan string)}
	go func() {
		defer close(p.lines)
		for lines := bufio.NewScanner(output); lines.Scan(); {
			p.lines <- lines.Text()
		}
		_ = cmd.Wait() // it was killed, or the test finds its lines missing
	}()
	w.t.Cleanup(func() { p.kill() })
	return p
}

// kill returns the lines that had not been taken.
func (p program) kill() (rest []string) {
	_ = p.Kill() // it may have ended
	for line := range p.lines {
		rest = append(rest, line)
	}
	return rest
}

// asApplication returns the cluster's variables, with a token that may only use the topics orders-*.
func asApplication(t *testing.T, cluster *leattest.Cluster) []string {
	if cluster.Token() == "" {
		return cluster.Env()
	}
	topics := []string{"orders-*"}
	token, err := cluster.Client().Admin().CreateToken(t.Context(), "shop", client.Rights{Read: topics, Write: topics})
	check(t, err)
	return append(cluster.Env(), "LEAT_TOKEN="+token)
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
