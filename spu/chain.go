package spu

import (
	"context"

	"github.com/leatstream/leat/internal/transform"
	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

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
	lanes := transform.NewLanes(stages, c.spu.cores)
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
