package project

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// WASM returns the module that the project's source makes now: it first brings the file
// at [Project.WASMPath] up to date, which is quick when nothing has changed. What the
// compiler says goes to messages. A project with no Language has only that file.
func (p *Project) WASM(ctx context.Context, messages io.Writer) ([]byte, error) {
	if p.Language != "" {
		if err := p.Build(ctx, p.WASMPath(), messages); err != nil {
			return nil, err
		}
	}
	wasm, err := os.ReadFile(p.WASMPath())
	if err != nil && p.Language == "" {
		return nil, fmt.Errorf("%w, and there is no Go or Rust source to build it from", cannot("read", err))
	}
	return wasm, cannot("read", err)
}

// Build compiles the project into file. What the compiler says goes to messages.
func (p *Project) Build(ctx context.Context, file string, messages io.Writer) error {
	if info, err := os.Stat(file); err == nil && info.IsDir() || strings.HasSuffix(file, "/") {
		return fmt.Errorf("%s is a folder; name a file, such as %s", file, filepath.Join(file, p.Name()+".wasm"))
	}
	file, err := filepath.Abs(file)
	if err != nil {
		return err
	}
	switch p.Language {
	case Go:
		return p.buildGo(ctx, file, messages)
	case Rust:
		return p.buildRust(ctx, file, messages)
	}
	return fmt.Errorf("%s has no Cargo.toml or Go source to build", p.absDir)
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
