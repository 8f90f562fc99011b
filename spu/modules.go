package spu

import (
	"context"
	"crypto/sha256"
	"encoding/hex"

	"github.com/leatstream/leat/internal/auth"
	"github.com/leatstream/leat/internal/transform"
	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

const maxChainSteps = 16

// resolveChain finds and compiles each step's module, and returns their hashes
// too. It starts the chain once, so that a bad parameter fails the stream now
// and not at its first record.
func (s *SPU) resolveChain(ctx context.Context, steps []*leatv1.Step) (stages []transform.Stage, hashes []string, err error) {
	if len(steps) > maxChainSteps {
		return nil, nil, wire.Invalid.Errorf("a chain may have %d steps, not %d", maxChainSteps, len(steps))
	}
	for _, step := range steps {
		module, hash, err := s.resolveModule(ctx, step)
		if err != nil {
			return nil, nil, err
		}
		if wanted := transform.Kind(step.GetKind()); wanted != "" && wanted != module.Kind() {
			return nil, nil, wire.InvalidModule.Errorf("smartmodule %q is of kind %s, not %s", step.GetName(), module.Kind(), wanted)
		}
		stages = append(stages, transform.Stage{Name: step.GetName(), Module: module, Params: step.GetParams()})
		hashes = append(hashes, hash)
	}
	trial, err := transform.Open(ctx, stages)
	if err != nil {
		return nil, nil, wire.TransformFailed.Errorf("%v", err)
	}
	trial.Close()
	return stages, hashes, nil
}

func (s *SPU) resolveModule(ctx context.Context, step *leatv1.Step) (module transform.Module, hash string, err error) {
	if wasm := step.GetWasm(); len(wasm) > 0 {
		if err := auth.Authorize(ctx, auth.RunCode, ""); err != nil {
			return nil, "", err
		}
		sum := sha256.Sum256(wasm)
		module, err = s.compile(ctx, step.GetName(), wasm)
		return module, hex.EncodeToString(sum[:]), err
	}
	if err := auth.Authorize(ctx, auth.Inspect, ""); err != nil {
		return nil, "", err
	}

	hash = step.GetHash()
	if hash == "" {
		stored, err := s.cfg.Controller.GetModule(ctx, &leatv1.GetModuleRequest{Name: step.GetName()})
		if err != nil {
			return nil, "", wire.FromStatus(ctx, err)
		}
		hash = stored.GetModule().GetHash()
	}
	if module, ok := s.cfg.Engine.Cached(hash); ok {
		return module, hash, nil
	}

	stored, err := s.cfg.Controller.GetModule(ctx, &leatv1.GetModuleRequest{Name: step.GetName(), WithWasm: true})
	if err != nil {
		return nil, "", wire.FromStatus(ctx, err)
	}
	hash = stored.GetModule().GetHash()
	if step.GetHash() != "" && step.GetHash() != hash {
		return nil, "", wire.ModuleNotFound.Errorf("smartmodule %q has been replaced since the consumer began", step.GetName())
	}
	module, err = s.compile(ctx, step.GetName(), stored.GetWasm())
	return module, hash, err
}

func (s *SPU) compile(ctx context.Context, name string, wasm []byte) (transform.Module, error) {
	module, err := s.cfg.Engine.Compile(ctx, wasm)
	if err != nil {
		return nil, wire.InvalidModule.Errorf("smartmodule %q: %v", name, err)
	}
	return module, nil
}

func kindsOf(stages []transform.Stage) []string {
	kinds := make([]string, len(stages))
	for i, stage := range stages {
		kinds[i] = string(stage.Module.Kind())
	}
	return kinds
}
