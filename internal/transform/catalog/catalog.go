// Package catalog is where the names in a chain become modules: one that the step
// carries, one that the cluster stores, or else one that is built in.
package catalog

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/leatstream/leat/internal/avro/schemas"
	"github.com/leatstream/leat/internal/transform"
	"github.com/leatstream/leat/internal/transform/builtin"
	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

// maxSteps is how long a chain may be.
const maxSteps = 16

// A step's hash is its module's SHA-256, or one of these and then a built-in's name or a
// SHA-256. A built-in's name may be followed by "?" and the parameters that it has fixed.
// The hash says all that a stream needs to resume, even while no controller answers.
const (
	builtinMark   = "builtin:"
	statelessMark = "stateless:"
	fixedMark     = "?"
)

// A Catalog finds modules. Its errors are wire errors.
type Catalog struct {
	Engine transform.Engine
	// Stored asks the cluster. It is nil where there is none.
	Stored func(context.Context, *leatv1.GetModuleRequest) (*leatv1.GetModuleResponse, error)
	// Schemas are where built-ins find them.
	Schemas schemas.Registries
	// Meters, if set, are given to the stages.
	Meters *Meters
}

// An entry is a module that has been found.
type entry struct {
	module    transform.Module
	hash      string
	stateless bool
	storedAs  string          // if the cluster has just said so
	builtin   builtin.Builtin // if it is one
}

// Resolve checks names, kinds and the parameters that a stored module requires. It
// returns a stage and a hash for each step. A step that has a hash gets that module,
// whatever has since become of its name.
func (c Catalog) Resolve(ctx context.Context, steps []*leatv1.Step) (stages []transform.Stage, hashes []string, err error) {
	if len(steps) > maxSteps {
		return nil, nil, wire.Invalid.Errorf("a chain may have %d steps, not %d", maxSteps, len(steps))
	}
	for _, step := range steps {
		found, err := c.find(ctx, step)
		if err != nil {
			return nil, nil, err
		}
		if wanted := transform.Kind(step.GetKind()); wanted != "" && wanted != found.module.Kind() {
			return nil, nil, wire.InvalidModule.Errorf("smartmodule %q is of kind %s, not %s", step.GetName(), found.module.Kind(), wanted)
		}
		stage := transform.Stage{Name: step.GetName(), Module: found.module, Params: step.GetParams(), Stateless: found.stateless, Meter: c.Meters.of(found)}
		if found.builtin.Bind != nil {
			if found.hash, err = c.bind(ctx, found, &stage); err != nil {
				return nil, nil, err
			}
		}
		stages, hashes = append(stages, stage), append(hashes, found.hash)
	}
	return stages, hashes, nil
}

func (c Catalog) find(ctx context.Context, step *leatv1.Step) (entry, error) {
	if wasm := step.GetWasm(); len(wasm) > 0 {
		sum := sha256.Sum256(wasm)
		module, err := c.compile(ctx, step.GetName(), wasm)
		return entry{module: module, hash: hex.EncodeToString(sum[:])}, err
	}
	if step.GetHash() != "" {
		return c.byHash(ctx, step.GetName(), step.GetHash())
	}
	found, err := c.byName(ctx, step)
	if !errors.Is(err, wire.ModuleNotFound) {
		return found, err
	}
	b, err := Builtin(step.GetName(), err)
	return entry{module: b.Module, hash: builtinMark + b.Name, stateless: true, builtin: b}, err
}

func (c Catalog) byName(ctx context.Context, step *leatv1.Step) (entry, error) {
	module, stored, err := c.load(ctx, &leatv1.GetModuleRequest{Name: step.GetName()})
	if err != nil {
		return entry{}, err
	}
	found := entry{module: module, hash: stored.GetHash(), storedAs: stored.GetName()}
	if stored.GetStateless() {
		found.hash, found.stateless = statelessMark+found.hash, true
	}
	return found, checkParams(step, stored.GetParams())
}

func (c Catalog) byHash(ctx context.Context, name, hash string) (entry, error) {
	if name, ok := strings.CutPrefix(hash, builtinMark); ok {
		name, _, _ = strings.Cut(name, fixedMark)
		b, err := Builtin(name, wire.ModuleNotFound.Errorf("smartmodule %q is not built into this node", name))
		return entry{module: b.Module, hash: hash, stateless: true, builtin: b}, err
	}
	sum, stateless := strings.CutPrefix(hash, statelessMark)
	if module, ok := c.Engine.Cached(sum); ok {
		return entry{module: module, hash: hash, stateless: stateless}, nil
	}
	module, stored, err := c.load(ctx, &leatv1.GetModuleRequest{Name: name, Hash: sum, WithWasm: true})
	if err == nil && stored.GetHash() != sum {
		err = wire.ModuleNotFound.Errorf("smartmodule %q has been replaced since the stream began", name)
	}
	return entry{module: module, hash: hash, stateless: stateless, storedAs: stored.GetName()}, err
}

// load asks for a module's bytes only if it has to compile them.
func (c Catalog) load(ctx context.Context, req *leatv1.GetModuleRequest) (transform.Module, *leatv1.Module, error) {
	if c.Stored == nil {
		return nil, nil, wire.ModuleNotFound.Errorf("smartmodule %q is not built in, and there is no cluster to ask for it", req.GetName())
	}
	resp, err := c.Stored(ctx, req)
	if err != nil {
		return nil, nil, err
	}
	if module, ok := c.Engine.Cached(resp.GetModule().GetHash()); ok {
		return module, resp.GetModule(), nil
	}
	if !req.GetWithWasm() {
		return c.load(ctx, &leatv1.GetModuleRequest{Name: req.GetName(), WithWasm: true})
	}
	module, err := c.compile(ctx, req.GetName(), resp.GetWasm())
	return module, resp.GetModule(), err
}

func (c Catalog) compile(ctx context.Context, name string, wasm []byte) (transform.Module, error) {
	module, err := c.Engine.Compile(ctx, wasm)
	if err != nil {
		return nil, cmp.Or(context.Cause(ctx), wire.InvalidModule.Errorf("smartmodule %q: %v", name, err))
	}
	return module, nil
}

func checkParams(step *leatv1.Step, declared []*leatv1.Parameter) error {
	var missing []string
	for _, param := range declared {
		if _, given := step.GetParams()[param.GetName()]; !given && !param.GetOptional() {
			missing = append(missing, strconv.Quote(param.GetName()))
		}
	}
	if len(missing) == 0 {
		return nil
	}
	return wire.TransformFailed.Errorf("smartmodule %q needs the %s %s",
		step.GetName(), english.PluralWord(len(missing), "parameter", ""), english.WordSeries(missing, "and"))
}
