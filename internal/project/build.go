package project

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"time"
)

// WASM returns the module that the project's source makes now: it builds first, which
// is quick when nothing has changed. What the compiler says goes to messages. A project
// with no Language has only the file at [Project.WASMPath].
func (p *Project) WASM(ctx context.Context, messages io.Writer) ([]byte, error) {
	if p.Language != "" {
		return p.Build(ctx, messages)
	}
	wasm, err := os.ReadFile(p.WASMPath())
	if err != nil {
		return nil, fmt.Errorf("%w, and there is no Go or Rust source to build it from", cannot("read", err))
	}
	return wasm, nil
}

// Build compiles the project and returns the module. What the compiler says goes to messages.
func (p *Project) Build(ctx context.Context, messages io.Writer) ([]byte, error) {
	switch p.Language {
	case Go:
		return p.buildGo(ctx, messages)
	case Rust:
		return p.buildRust(ctx, messages)
	}
	return nil, fmt.Errorf("%s has no Cargo.toml or Go source to build", p.absDir)
}

// A tool is a program that runs in a project's folder.
type tool struct {
	name, source string // source is where people get it
	dir          string
	env          []string
}

// output runs the tool and returns its standard output.
func (t tool) output(ctx context.Context, messages io.Writer, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, t.name, args...)
	cmd.Dir, cmd.Stderr = t.dir, messages
	cmd.Env = append(cmd.Environ(), t.env...)
	// An interrupted tool clears up after itself, unlike a killed one.
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.WaitDelay = 5 * time.Second
	output, err := cmd.Output()
	switch {
	case ctx.Err() != nil:
		return "", ctx.Err()
	case errors.Is(err, exec.ErrNotFound):
		return "", fmt.Errorf("%s is not on PATH; install it from %s", t.name, t.source)
	case errors.As(err, new(*exec.ExitError)):
		return "", fmt.Errorf("%s could not build the module; fix what it reports above", t.name)
	}
	return string(output), err
}
