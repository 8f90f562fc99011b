package main

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"strings"
)

const (
	// examples is where all guests are built from, for the flags in its .cargo/config.toml.
	examples    = "../examples/smartmodules/rust"
	wasmRelease = "wasm32-unknown-unknown/release"
)

func buildExample(ctx context.Context, name string) (string, error) {
	path := filepath.Join(examples, "target", wasmRelease, strings.ReplaceAll(name, "-", "_")+".wasm")
	return path, cargoBuild(ctx, examples, "--target-dir", "target", "--package", name)
}

// benchGuest is one of the modules in guests/examples.
func benchGuest(name string) tool {
	return tool{name, func(ctx context.Context, name string) (string, error) {
		target, err := toolsFolder("bench-guests")
		if err != nil {
			return "", err
		}
		path := filepath.Join(target, wasmRelease, "examples", name+".wasm")
		return path, cargoBuild(ctx, examples, "--locked", "--target-dir", target, "--manifest-path", "../../../bench/guests/Cargo.toml", "--example", name)
	}}
}

func buildFluvio(ctx context.Context, name string) (string, error) {
	target, err := toolsFolder(name)
	if err != nil {
		return "", err
	}
	return filepath.Join(target, "release", name), cargoBuild(ctx, "fluvio", "--locked", "--target-dir", target)
}

// toolsFolder is for a build that takes minutes, beside what .ci/run installs.
func toolsFolder(name string) (string, error) {
	if tools := os.Getenv("LEAT_TOOLS"); tools != "" {
		return filepath.Abs(filepath.Join(tools, name))
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, ".cache/leat-tools", name), err
}

func cargoBuild(ctx context.Context, dir string, args ...string) error {
	var printed bytes.Buffer
	install := command(ctx, "../.ci/install-rust")
	install.Stdout = &printed
	if err := runCommand(install); err != nil {
		return err
	}
	toolchain := strings.TrimSpace(printed.String())

	build := command(ctx, filepath.Join(toolchain, "cargo"), append([]string{"build", "--release"}, args...)...)
	build.Dir = dir
	build.Env = append(build.Environ(), "PATH="+toolchain+string(os.PathListSeparator)+os.Getenv("PATH"))
	return runCommand(build)
}
