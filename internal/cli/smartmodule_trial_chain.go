package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/chains"
	"github.com/leatstream/leat/internal/config"
	"github.com/leatstream/leat/internal/project"
	"github.com/leatstream/leat/internal/transform/builtin"
)

// openChain starts the modules. Call release after closing the runner.
func (t *trial) openChain(ctx context.Context, options chains.Options) (runner *chains.Runner, release func(), err error) {
	steps, err := t.steps(ctx)
	if err != nil {
		return nil, nil, err
	}
	for i := range steps {
		if t.last != nil {
			steps[i].Lookback = client.Lookback{Last: *t.last}
		} else if steps[i].Lookback == (client.Lookback{}) {
			steps[i].Lookback.Last = int64(len(t.past))
		}
	}
	if options.Client, err = t.connectFor(ctx, steps); err != nil {
		return nil, nil, err
	}
	release = func() {
		if options.Client != nil {
			options.Client.Close()
		}
	}
	if runner, err = chains.Open(ctx, steps, options); err != nil {
		release()
	}
	return runner, release, err
}

func (t *trial) steps(ctx context.Context) ([]client.Step, error) {
	if t.chain.given() {
		return t.chain.steps()
	}
	here, err := project.Open(".")
	if errors.Is(err, project.ErrNotProject) {
		return nil, usageErrorf("this folder %v; name a module with --smartmodule, --wasm-file or --transforms, or begin one with `leat sm new`", project.ErrNotProject)
	} else if err != nil {
		return nil, err
	}
	if err := t.checkParams(here); err != nil {
		return nil, err
	}
	wasm, err := here.WASM(ctx, t.stderr)
	if err != nil {
		return nil, err
	}
	return t.chain.only(client.Step{Module: here.Name(), WASM: wasm})
}

func (t *trial) checkParams(p *project.Project) error {
	if p.Manifest == nil {
		return nil
	}
	for _, param := range p.Manifest.Params {
		if _, given := t.chain.params[param.Name]; !given && !param.Optional {
			return fmt.Errorf("smartmodule %q needs the parameter %q, as %s says; pass -e %[2]s=VALUE", p.Name(), param.Name, project.ManifestFile)
		}
	}
	return nil
}

// connectFor returns a client, or nil if the steps can do without. A built-in's name is
// asked of a cluster that answers, so that it means here what it will mean there.
func (t *trial) connectFor(ctx context.Context, steps []client.Step) (*client.Client, error) {
	named := slices.DeleteFunc(slices.Clone(steps), func(step client.Step) bool { return step.WASM != nil })
	if t.chain.onError.DeadLetter != "" {
		return t.connect(ctx)
	} else if len(named) == 0 {
		return nil, nil
	}
	c, err := t.connect(ctx)
	if err == nil {
		t.noteUploads(ctx, c, named)
		return c, nil
	}
	if !errors.Is(err, client.ErrUnavailable) || t.cluster != nil || t.profile != "" {
		return nil, err
	}
	for _, step := range named {
		if _, ok := builtin.Find(step.Module); !ok {
			return nil, fmt.Errorf("smartmodule %q is not built in, and %w", step.Module, err)
		}
	}
	if access, _ := config.FindAccess(nil, ""); !slices.Equal(access.Addresses, []string{config.DefaultAddress}) {
		t.say("no cluster answers, so the built-ins run, whatever it stores under their names")
	}
	return nil, nil
}

// noteUploads says which of the built-ins' names the cluster has given to other modules.
func (t *trial) noteUploads(ctx context.Context, c *client.Client, steps []client.Step) {
	for _, step := range steps {
		if b, ok := builtin.Find(step.Module); ok {
			if stored, err := c.Admin().Module(ctx, step.Module); err == nil {
				t.say("running the stored smartmodule %q, not the built-in %s", stored.Name, b.Name)
			}
		}
	}
}
