package catalog_test

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/leatstream/leat/internal/transform"
	"github.com/leatstream/leat/internal/transform/catalog"
	"github.com/leatstream/leat/internal/transform/wasm"
	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

// A textModule is its own bytes, so that these tests run without cgo too.
type textModule struct {
	transform.Module
	text string
}

func (textModule) Kind() transform.Kind { return transform.Map }

type textEngine map[string]transform.Module

func hashOf(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

func (e textEngine) Compile(_ context.Context, text []byte) (transform.Module, error) {
	e[hashOf(string(text))] = textModule{text: string(text)}
	return e[hashOf(string(text))], nil
}

func (e textEngine) Cached(hash string) (transform.Module, bool) { return e[hash], e[hash] != nil }

func (textEngine) Memory() (used, limit int64) { return 0, 0 }

// A cluster has one module, under every name, unless it has an error.
type cluster struct {
	text      string
	params    []*leatv1.Parameter
	err       error
	downloads int
}

func (c *cluster) catalog() catalog.Catalog {
	return catalog.Catalog{Engine: textEngine{}, Stored: func(_ context.Context, req *leatv1.GetModuleRequest) (*leatv1.GetModuleResponse, error) {
		resp := &leatv1.GetModuleResponse{Module: &leatv1.Module{Hash: hashOf(c.text), Stateless: true, Params: c.params}}
		if req.GetWithWasm() {
			resp.Wasm = []byte(c.text)
			c.downloads++
		}
		return resp, c.err
	}}
}

func resolve(t *testing.T, c catalog.Catalog, step *leatv1.Step) (transform.Stage, string) {
	t.Helper()
	stages, hashes, err := c.Resolve(t.Context(), []*leatv1.Step{step})
	if err != nil {
		t.Fatal(err)
	}
	return stages[0], hashes[0]
}

func wantRefusal(t *testing.T, c catalog.Catalog, reason wire.Reason, phrase string, steps ...*leatv1.Step) {
	t.Helper()
	if _, _, err := c.Resolve(t.Context(), steps); !errors.Is(err, reason) || !strings.Contains(err.Error(), phrase) {
		t.Errorf("got %v, want %q that says %q", err, reason, phrase)
	}
}

func TestAStreamResumesWhileNoControllerAnswers(t *testing.T) {
	stored := &cluster{text: "first"}
	c := stored.catalog()
	resolve(t, c, &leatv1.Step{Name: "m"})
	_, hash := resolve(t, c, &leatv1.Step{Name: "m"})
	if stored.downloads != 1 {
		t.Errorf("the module was fetched %d times", stored.downloads)
	}

	stored.err = wire.Unavailable.Errorf("no quorum")
	if stage, again := resolve(t, c, &leatv1.Step{Name: "m", Hash: hash}); stage.Module != (textModule{text: "first"}) || !stage.Stateless || again != hash {
		t.Errorf("resumed with %+v and hash %q", stage, again)
	}
	// A stored module might have beaten the built-in.
	wantRefusal(t, c, wire.Unavailable, "no quorum", &leatv1.Step{Name: "regex-filter"})
}

func TestAStreamKeepsABuiltinWhateverIsUploaded(t *testing.T) {
	stored := &cluster{text: "upload", err: wire.ModuleNotFound.Errorf("none")}
	c, step := stored.catalog(), &leatv1.Step{Name: "infinyon/regex-filter@0.1.0"}
	_, hash := resolve(t, c, step)
	stored.err = nil
	if stage, _ := resolve(t, c, step); stage.Module.Kind() != transform.Map {
		t.Error("a new stream did not get the upload")
	}
	step.Hash = hash
	if stage, _ := resolve(t, c, step); stage.Module.Kind() != transform.Filter || !stage.Stateless || hash != "builtin:regex-filter" {
		t.Errorf("resumed with %+v and hash %q", stage, hash)
	}
}

func TestABuiltinNeedsNeitherClusterNorCompiler(t *testing.T) {
	c := catalog.Catalog{Engine: wasm.New(wasm.Limits{})}
	stage, _ := resolve(t, c, &leatv1.Step{Name: "regex-filter", Params: map[string]string{"regex": "a"}})
	chain, err := transform.Open(t.Context(), []transform.Stage{stage})
	if err != nil {
		t.Fatal(err)
	}
	chain.Close()
	wantRefusal(t, c, wire.ModuleNotFound, `did you mean the built-in "regex-filter"?`, &leatv1.Step{Name: "acme/regexfilter@1.0.0"})
	wantRefusal(t, c, wire.ModuleNotFound, "no cluster to ask for it; the built-ins are", &leatv1.Step{Name: "uppercase"})
}

func TestRefusals(t *testing.T) {
	c := (&cluster{text: "m", params: []*leatv1.Parameter{{Name: "a"}, {Name: "b", Optional: true}, {Name: "c"}}}).catalog()
	wantRefusal(t, c, wire.TransformFailed, `"m" needs the parameters "a" and "c"`, &leatv1.Step{Name: "m"})
	wantRefusal(t, c, wire.InvalidModule, "of kind map, not filter", &leatv1.Step{Wasm: []byte("inline"), Kind: "filter"})
	wantRefusal(t, c, wire.ModuleNotFound, "has been replaced", &leatv1.Step{Name: "m", Hash: hashOf("other")})
	wantRefusal(t, c, wire.ModuleNotFound, "not built into this node", &leatv1.Step{Hash: "builtin:future"})
	wantRefusal(t, c, wire.Invalid, "may have 16 steps", slices.Repeat([]*leatv1.Step{{}}, 17)...)
}
