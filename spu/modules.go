package spu

import (
	"context"

	"github.com/leatstream/leat/internal/auth"
	"github.com/leatstream/leat/internal/transform"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

// A Catalog turns a chain's steps into stages. The hashes, given back in the steps,
// ask for the very same modules again.
type Catalog interface {
	Resolve(ctx context.Context, steps []*leatv1.Step) (stages []transform.Stage, hashes []string, err error)
}

// resolveChain finds and compiles each step's module, and returns their hashes too.
func (s *SPU) resolveChain(ctx context.Context, steps []*leatv1.Step) (stages []transform.Stage, hashes []string, err error) {
	for _, step := range steps {
		action := auth.Inspect
		if len(step.GetWasm()) > 0 {
			action = auth.RunCode
		}
		if err := auth.Authorize(ctx, action, ""); err != nil {
			return nil, nil, err
		}
	}
	if stages, hashes, err = s.cfg.Catalog.Resolve(ctx, steps); err != nil {
		return nil, nil, err
	}
	return stages, hashes, nil
}

func kindsOf(stages []transform.Stage) []string {
	kinds := make([]string, len(stages))
	for i, stage := range stages {
		kinds[i] = string(stage.Module.Kind())
	}
	return kinds
}
