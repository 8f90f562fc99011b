package cli_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// in is a command that runs in dir.
func (s *shell) in(dir string, args ...string) *process {
	p := s.command(args...)
	p.Dir = dir
	return p
}

// newOfflineShell returns a shell in which go has no network, modules or flags.
func newOfflineShell(t *testing.T) *shell {
	s := newShell(t)
	s.env = append(s.env, "GOPROXY=off", "GOFLAGS=", "GOMODCACHE="+t.TempDir())
	return s
}

func edit(t *testing.T, path, old, replacement string) {
	t.Helper()
	text, err := os.ReadFile(path)
	check(t, err)
	if !strings.Contains(string(text), old) {
		t.Fatalf("%s lacks %q", path, old)
	}
	check(t, os.WriteFile(path, []byte(strings.Replace(string(text), old, replacement, 1)), 0o666))
}

func TestANewGoModuleBuildsOfflineAndIsNeverStale(t *testing.T) {
	t.Parallel()
	s, parent := newOfflineShell(t), t.TempDir()
	dir := filepath.Join(parent, "My Shout.v2")
	source := filepath.Join(dir, "main.go")
	s.in(parent, "sm", "new", "My Shout.v2", "--lang", "go", "--kind", "map").start().wantExit(0, "cd 'My Shout.v2'", "leat sm build")
	s.in(parent, "sm", "new", dir).start().wantExit(1, "already holds a project")
	s.in(parent, "sm", "build").start().wantExit(1, "start one with `leat sm new`")

	check(t, os.WriteFile(filepath.Join(parent, "go.work"), []byte("go 1.26.0\n"), 0o666)) // someone else's
	s.in(parent, "sm", "build", dir).start().wantExit(0, `Built .*/my-shout-v2\.wasm`)

	edit(t, source, "return r, nil", "r.Key = bytes.Repeat(r.Key, count)\nreturn r, nil")
	s.in(dir, "sm", "test", "--text", "hi").start().wantExit(1, `main\.go:\d+:\d+: undefined: count`, "could not build")

	edit(t, source, "count", "5-len(r.Value)")
	trial := s.in(dir, "sm", "test", "-e", "suffix=!", "-f", s.file("hi\ntoo long\n")).start()
	trial.wantExit(1, `panic: bytes: negative Repeat count \(at bytes/bytes\.go:\d+, from main\.go:20\)`)
	wantText(t, trial.stdout.String(), "HI!\n")
}
