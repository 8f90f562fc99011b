package project

import (
	"context"
	"io"
	"os"
	"path/filepath"
)

func (p *Project) buildGo(ctx context.Context, messages io.Writer) ([]byte, error) {
	compiler := tool{
		name: "go", source: "https://go.dev/dl", dir: p.absDir,
		env: []string{"GOOS=wasip1", "GOARCH=wasm", "CGO_ENABLED=0"},
	}
	// This fails inside a go.work that does not list the project.
	if _, err := compiler.output(ctx, io.Discard, "list", "-find", "."); err != nil {
		compiler.env = append(compiler.env, "GOWORK=off")
	}
	scratch, err := os.MkdirTemp("", "leat-build-")
	if err != nil {
		return nil, cannot("create", err)
	}
	defer os.RemoveAll(scratch)

	file := filepath.Join(scratch, "module.wasm")
	if _, err := compiler.output(ctx, messages, "build", "-buildmode=c-shared", "-buildvcs=false", "-trimpath", "-o", file, "."); err != nil {
		return nil, err
	}
	return os.ReadFile(file)
}
