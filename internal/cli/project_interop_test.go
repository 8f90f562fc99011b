//go:build interop

package cli_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
)

// startingModules says what each kind's template makes of trialInput.
var startingModules = []struct{ kind, param, want string }{
	{"filter", "text=cat", "a cat\n"},
	{"map", "suffix=!", "A CAT!\nA DOG!\n"},
	{"filter-map", "prefix=a c", "at\n"},
	{"array-map", "separator= ", "a\ncat\na\ndog\n"},
	{"aggregate", "text=dog", "0\n1\n"},
}

const trialInput = "a cat\na dog\n"

// compile runs a command that may wait for cargo's lock for longer than hangGuard.
func (s *shell) compile(dir, program string, args ...string) {
	s.t.Helper()
	cmd := exec.CommandContext(s.t.Context(), program, args...)
	cmd.Dir, cmd.Env = dir, s.env
	if output, err := cmd.CombinedOutput(); err != nil {
		s.t.Fatalf("%v: %v\n%s", cmd, err, output)
	}
}

func (s *shell) tryStartingModules(parent, language string, checks ...[]string) {
	for _, module := range startingModules {
		dir, wasm := filepath.Join(parent, "New "+module.kind), filepath.Join(parent, "out", module.kind+".wasm")
		s.run("sm", "new", dir, "--lang", language, "--kind", module.kind)
		for _, command := range checks {
			s.compile(dir, command[0], command[1:]...)
		}
		s.compile(parent, "leat", "sm", "build", dir, "-o", wasm)
		wantText(s.t, s.run("sm", "test", "--"+module.kind, wasm, "-e", module.param, "-f", s.file(trialInput)), module.want)
	}
}

func TestInteropNewGoModulesOfEveryKind(t *testing.T) {
	t.Parallel()
	parent := t.TempDir()
	check(t, os.WriteFile(filepath.Join(parent, "go.work"), []byte("go 1.26.0\n"), 0o666)) // someone else's
	newOfflineShell(t).tryStartingModules(parent, "go", []string{"go", "test", "./..."}, []string{"sh", "-c", `test -z "$(gofmt -l .)"`})
}

func TestInteropAGoModuleLooksBack(t *testing.T) {
	t.Parallel()
	s, dir := newOfflineShell(t), t.TempDir()
	s.run("sm", "new", dir, "--kind", "filter")
	source := filepath.Join(dir, "main.go")
	edit(t, source, `"bytes"`, `"github.com/leatstream/leat/smartmodule/lookback"`)
	edit(t, source, `text := []byte(params["text"])`, `seen := map[string]bool{}
		lookback.Register(func(r smartmodule.Record) error { seen[string(r.Value)] = true; return nil })`)
	edit(t, source, "bytes.Contains(r.Value, text)", "!seen[string(r.Value)]")
	trial := s.in(dir, "sm", "test", "--record", "a cat", "-f", s.file(trialInput)).start()
	trial.wantExit(0)
	wantText(t, trial.stdout.String(), "a dog\n")
}

func newRustShell(t *testing.T) *shell {
	s := newShell(t)
	target, err := filepath.Abs("../../examples/smartmodules/rust/target")
	check(t, err)
	s.setenv("CARGO_TARGET_DIR", target)
	return s
}

func TestInteropNewRustModulesOfEveryKind(t *testing.T) {
	t.Parallel()
	parent := t.TempDir()
	check(t, os.WriteFile(filepath.Join(parent, "Cargo.toml"), []byte("[workspace]\n"), 0o666)) // someone else's
	newRustShell(t).tryStartingModules(parent, "rust", []string{"cargo", "fmt", "--check"}, []string{"cargo", "test"})
}

const fluvioProject = `
-- Cargo.toml --
[package]
name = "of-2022"
version = "0.1.0"
edition = "2021"

[lib]
crate-type = ["cdylib"]

[dependencies]
fluvio-smartmodule = "0.2"
-- src/lib.rs --
use fluvio_smartmodule::{smartmodule, Record, Result};

#[smartmodule(filter)]
pub fn filter(record: &Record) -> Result<bool> {
    assert!(record.value.as_ref() != b"a dog", "no dogs");
    Ok(true)
}
`

func TestInteropAnOldFluvioProjectBuildsAsItIs(t *testing.T) {
	t.Parallel()
	s, dir := newRustShell(t), t.TempDir()
	check(t, txtar.Write(txtar.Parse([]byte(fluvioProject)), dir))
	s.compile(dir, "leat", "sm", "build", "-o", "old.wasm")
	trial := s.in(dir, "sm", "test", "--filter", "old.wasm", "-f", s.file(trialInput)).start()
	trial.wantExit(1, `panicked at src/lib\.rs:5:5: no dogs`)
	wantText(t, trial.stdout.String(), "a cat\n")
}
