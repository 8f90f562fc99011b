package project

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
)

// rustTarget has a standard error, through which panics and printed lines reach the author.
const rustTarget = "wasm32-wasip1"

func (p *Project) buildRust(ctx context.Context, file string, messages io.Writer) error {
	cargo := tool{name: "cargo", source: "https://rustup.rs", dir: p.absDir}
	if _, err := cargo.output(ctx, messages, "--version"); err != nil {
		return err
	}
	if err := p.checkRustTarget(ctx, messages); err != nil {
		return err
	}
	profile, err := p.cargoProfile()
	if err != nil {
		return err
	}
	// Flags after the dashes add to whatever the project and RUSTFLAGS set. This one is for
	// copy_records, which the host supplies and the crate declares without naming a module.
	events, err := cargo.output(ctx, messages, "rustc", "--lib", "--crate-type", "cdylib", "--profile", profile, "--target", rustTarget,
		"--message-format", "json-render-diagnostics", "--", "-Clink-arg=--allow-undefined")
	if err != nil {
		return err
	}
	built := lastWASMFile(events)
	if built == "" {
		return fmt.Errorf("cargo made no .wasm file in %s; check the [lib] table of Cargo.toml", p.absDir)
	}
	wasm, err := os.ReadFile(built)
	if err != nil {
		return cannot("read", err)
	}
	if err := os.MkdirAll(filepath.Dir(file), 0o777); err != nil {
		return cannot("create", err)
	}
	return cannot("write", os.WriteFile(file, wasm, 0o666))
}

// checkRustTarget asks in the project's folder, where a rust-toolchain.toml may choose the toolchain.
func (p *Project) checkRustTarget(ctx context.Context, messages io.Writer) error {
	rustc := tool{name: "rustc", source: "https://rustup.rs", dir: p.absDir}
	libraries, err := rustc.output(ctx, messages, "--print", "target-libdir", "--target", rustTarget)
	if err != nil {
		return err
	}
	if _, err := os.Stat(strings.TrimSpace(libraries)); err != nil {
		return fmt.Errorf("the Rust target %s is not installed; run `rustup target add %[1]s`", rustTarget)
	}
	return nil
}

// cargoProfile prefers the profile that Fluvio's generator writes and its tools build with.
func (p *Project) cargoProfile() (string, error) {
	var file struct{ Profile map[string]any }
	err := readTOML(filepath.Join(p.Dir, "Cargo.toml"), &file, nil)
	if _, ok := file.Profile["release-lto"]; ok {
		return "release-lto", err
	}
	return "release", err
}

// lastWASMFile finds the module among cargo's events, wherever the target folder is.
func lastWASMFile(events string) (file string) {
	for line := range strings.Lines(events) {
		var event struct{ Filenames []string }
		_ = json.Unmarshal([]byte(line), &event) // macros may print lines of their own
		for _, name := range event.Filenames {
			if filepath.Ext(name) == ".wasm" {
				file = name
			}
		}
	}
	return file
}
