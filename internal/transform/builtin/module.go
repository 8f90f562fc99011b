package builtin

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/dustin/go-humanize/english"
	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/leatstream/leat/internal/avro/schemas"
	"github.com/leatstream/leat/internal/transform"
)

const (
	maxParamBytes = 1 << 20
	// keptCompiled is how many sets of parameters stay compiled for each built-in.
	keptCompiled = 8
)

// A worker adds what becomes of one record to out. It may keep buffers, and is used
// by one goroutine at a time. Its errors, but for ctx's and remarks, reject the record.
type worker func(ctx context.Context, in *transform.Record, out *transform.Output) error

// definition is all that a built-in has to supply.
type definition struct {
	name, description string
	kind              transform.Kind
	params            []Param
	// compile does the work that all streams with these parameters can share.
	compile func(params map[string]string) (newWorker func() worker, err error)
	// bind takes the place of compile where parameters name schemas, which no two streams can share.
	bind func(ctx context.Context, params map[string]string, registries schemas.Registries) (*Binding, error)
	// burstBytes is how much input may pass between the chain's looks at its clock and
	// its output. Zero means one record, which suits all but the cheapest work.
	burstBytes int
}

func define(d definition) Builtin {
	compiled, _ := lru.New[string, *sync.Pool](keptCompiled) // fails only for a size below 1
	m := &module{d, compiled}
	b := Builtin{Name: d.name, Description: d.description, Params: d.params, Module: m}
	if d.bind != nil {
		b.Bind = m.checkAndBind
	}
	return b
}

type module struct {
	definition
	compiled *lru.Cache[string, *sync.Pool]
}

func (m *module) Kind() transform.Kind { return m.kind }

func (m *module) Open(_ context.Context, setup transform.Setup) (transform.Step, error) {
	if m.bind != nil {
		newWorker := setup.Bound.(*Binding).newWorker
		return &step{workers: &sync.Pool{New: func() any { return newWorker(setup) }}, burstBytes: m.burstBytes}, nil
	}
	if err := m.check(setup.Params); err != nil {
		return nil, err
	}
	key := fmt.Sprintf("%q", setup.Params) // in the order of their names
	workers, ok := m.compiled.Get(key)
	if !ok {
		newWorker, err := m.compile(setup.Params)
		if err != nil {
			return nil, err
		}
		workers = &sync.Pool{New: func() any { return newWorker() }}
		m.compiled.Add(key, workers)
	}
	return &step{workers: workers, burstBytes: m.burstBytes, log: setup.Log}, nil
}

func (m *module) checkAndBind(ctx context.Context, params map[string]string, registries schemas.Registries) (*Binding, error) {
	if err := m.check(params); err != nil {
		return nil, err
	}
	return m.bind(ctx, params, registries)
}

func (m *module) check(given map[string]string) error {
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if !slices.ContainsFunc(m.params, func(p Param) bool { return p.Name == name }) {
			return fmt.Errorf("there is no parameter %.64q; %s takes %s", name, m.name, m.paramNames())
		}
		if len(given[name]) > maxParamBytes {
			return badParam(name, fmt.Errorf("it is larger than the limit of %d MiB", maxParamBytes>>20))
		}
	}
	for _, p := range m.params {
		if _, ok := given[p.Name]; !ok && !p.Optional {
			return fmt.Errorf("the parameter %q is missing; give it %s", p.Name, p.Description)
		}
	}
	return nil
}

func (m *module) paramNames() string {
	if len(m.params) == 0 {
		return "none"
	}
	var names []string
	for _, p := range m.params {
		names = append(names, p.Name)
	}
	return english.WordSeries(names, "and")
}

func badParam(name string, cause error) error {
	return fmt.Errorf("bad parameter %q: %w", name, cause)
}
