package spu

import (
	"context"

	"github.com/leatstream/leat/internal/auth"
	"github.com/leatstream/leat/internal/transform"
	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

// A Catalog turns a chain's steps into stages. The hashes, given back in the steps,
// ask for the very same modules again.
type Catalog interface {
	Resolve(ctx context.Context, steps []*leatv1.Step) (stages []transform.Stage, hashes []string, err error)
}

// openChain starts the stream's chain once, so that a bad parameter fails the stream
// now and not at its first record. A stateless chain keeps that instance.
func (c *consumeStream) openChain(ctx context.Context, steps []*leatv1.Step) error {
	looksBack := false
	for _, step := range steps {
		bounds := step.GetLookback()
		if bounds.GetLast() < 0 || bounds.GetAgeMs() < 0 {
			return wire.Invalid.Errorf("the look-back of smartmodule %q cannot be negative", step.GetName())
		}
		c.lookbacks, looksBack = append(c.lookbacks, bounds), looksBack || bounds != nil
	}
	stages, hashes, err := c.spu.resolveChain(ctx, steps)
	if err != nil {
		return err
	}
	c.stages = stages
	lanes := transform.NewLanes(stages, c.spu.cfg.Cores)
	if transform.Parallel(stages) && !looksBack {
		c.shared = lanes
	} else {
		defer lanes.Close()
	}
	if lines, err := lanes.Start(ctx); err != nil {
		if len(lines) > 0 {
			_ = c.send(&leatv1.ConsumeResponse{Logs: logsToProto(lines)}, nil) // the error says more
		}
		return wire.TransformFailed.Errorf("%v", err)
	}
	return c.send(&leatv1.ConsumeResponse{ModuleHashes: hashes, ModuleKinds: kindsOf(stages)}, nil)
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
	return s.cfg.Catalog.Resolve(ctx, steps)
}

func kindsOf(stages []transform.Stage) []string {
	kinds := make([]string, len(stages))
	for i, stage := range stages {
		kinds[i] = string(stage.Module.Kind())
	}
	return kinds
}
