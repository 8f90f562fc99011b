package project_test

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/leatstream/leat/internal/project"
)

func TestAnyFolderNameGivesAModuleName(t *testing.T) {
	for folder, want := range map[string]string{
		"shout":                  "shout",
		"My Module.v2":           "my-module-v2",
		".hidden_":               "hidden",
		"2fa":                    "module-2fa",
		"日本語":                    "module",
		`-"it's"`:                "it-s",
		strings.Repeat("a ", 99): strings.Repeat("a-", 23) + "a",
	} {
		p, err := project.Create(filepath.Join(t.TempDir(), "new", folder), project.Rust, "map")
		check(t, err)
		if p.Manifest.Name != want {
			t.Errorf("%q: got %q, want %q", folder, p.Manifest.Name, want)
		}
	}
}

func TestEveryTemplateDeclaresTheParameterThatItReads(t *testing.T) {
	for language, source := range map[project.Language]string{project.Go: "main.go", project.Rust: "src/lib.rs"} {
		for _, kind := range project.Kinds() {
			p, err := project.Create(t.TempDir(), language, kind)
			check(t, err)
			code, err := os.ReadFile(filepath.Join(p.Dir, source))
			check(t, err)
			if params := p.Manifest.Params; p.Language != language || len(params) != 1 || !strings.Contains(string(code), `"`+params[0].Name+`"`) {
				t.Errorf("%s %s: got %s and %v", language, kind, p.Language, params)
			}
		}
	}
}

func TestCreateWritesNothingWhereItWouldOverwrite(t *testing.T) {
	for name, want := range map[string]string{
		".gitignore":        ".gitignore already exists",
		"go.mod":            "go.mod already exists",
		"sdk":               "not a directory",
		"other.go":          "already holds a project",
		"Cargo.toml":        "already holds a project",
		"SmartModule.toml":  "SmartModule.toml already exists",
		"sdk/go.mod":        "go.mod already exists",
		"main.go/something": "already holds a project",
	} {
		dir := t.TempDir()
		mine := write(t, dir, name, "mine")
		_, err := project.Create(dir, project.Go, "filter")
		wantError(t, err, want)
		entries, _ := os.ReadDir(dir)
		if text, _ := os.ReadFile(mine); string(text) != "mine" || len(entries) != 1 {
			t.Errorf("%s holds %q, among %v", name, text, entries)
		}
	}
}

func TestAProjectWithoutSourceHasOnlyItsFile(t *testing.T) {
	dir := t.TempDir()
	if _, err := project.Open(dir); !errors.Is(err, project.ErrNotProject) {
		t.Errorf("an empty folder gave %v", err)
	}
	write(t, dir, project.ManifestFile, fluvioStyle)
	p, err := project.Open(dir)
	check(t, err)
	_, err = p.WASM(t.Context(), io.Discard)
	wantError(t, err, "no Go or Rust source")

	write(t, dir, "tidy.wasm", "built elsewhere")
	if wasm, err := p.WASM(t.Context(), io.Discard); string(wasm) != "built elsewhere" {
		t.Errorf("got %q, %v", wasm, err)
	}
}

func TestAMissingToolNamesTheNextStep(t *testing.T) {
	bin := t.TempDir()
	t.Setenv("PATH", bin)
	build := func(language project.Language) error {
		p, err := project.Create(t.TempDir(), language, "filter")
		check(t, err)
		return p.Build(t.Context(), p.WASMPath(), io.Discard)
	}
	wantError(t, build(project.Go), "go is not on PATH; install it from https://go.dev/dl")
	wantError(t, build(project.Rust), "cargo is not on PATH; install it from https://rustup.rs")

	for _, tool := range []string{"cargo", "rustc"} {
		check(t, os.Chmod(write(t, bin, tool, "#!/bin/sh\necho "+filepath.Join(bin, "absent")), 0o755))
	}
	wantError(t, build(project.Rust), "run `rustup target add wasm32-wasip1`")
}
