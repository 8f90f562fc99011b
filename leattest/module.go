package leattest

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/leatstream/leat/client"
)

// LoadModule builds a SmartModule from a Go main package, named as for go build,
// and stores it in the cluster in place of any other of that name.
func (c *Cluster) LoadModule(ctx context.Context, name, pkg string) error {
	dir, err := os.MkdirTemp("", "leattest-module-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)

	file := filepath.Join(dir, "module.wasm")
	build := exec.CommandContext(ctx, "go", "build", "-buildmode=c-shared", "-o", file, "--", pkg)
	build.Env = append(os.Environ(), "GOOS=wasip1", "GOARCH=wasm", "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("building %s: %w\n%s", pkg, err, output)
	}
	wasm, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	return c.client.Admin().CreateModule(ctx, name, wasm, client.Replace())
}
