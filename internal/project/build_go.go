package project

import (
	"context"
	"io"
)

func (p *Project) buildGo(ctx context.Context, file string, messages io.Writer) error {
	compiler := tool{
		name: "go", source: "https://go.dev/dl", dir: p.absDir,
		env: []string{"GOOS=wasip1", "GOARCH=wasm", "CGO_ENABLED=0"},
	}
	// This fails under a go.work that does not list the project.
	if _, err := compiler.output(ctx, io.Discard, "list", "-find", "."); err != nil {
		compiler.env = append(compiler.env, "GOWORK=off")
	}
	_, err := compiler.output(ctx, messages, "build", "-buildmode=c-shared", "-buildvcs=false", "-trimpath", "-o", file, ".")
	return err
}
