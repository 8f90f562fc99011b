package catalog

import (
	"context"
	"maps"
	"net/url"
	"strings"

	"github.com/leatstream/leat/internal/transform"
	"github.com/leatstream/leat/internal/wire"
)

// bind finds a built-in's schemas for a stage. It returns a hash with which a stream that
// resumes gets the same ones, though their subjects have moved on.
func (c Catalog) bind(ctx context.Context, found entry, stage *transform.Stage) (hash string, err error) {
	hash, query, _ := strings.Cut(found.hash, fixedMark)
	fixed, err := url.ParseQuery(query)
	if err != nil {
		return "", wire.Invalid.Errorf("the hash of smartmodule %q is not one that a node has given", stage.Name)
	}
	params := map[string]string{}
	maps.Copy(params, stage.Params)
	for name := range fixed {
		params[name] = fixed.Get(name)
	}
	binding, err := found.builtin.Bind(ctx, params, c.Schemas)
	if err != nil {
		return "", failedStart(ctx, stage, err)
	}
	stage.Bound = binding
	for name, value := range binding.Fixed {
		fixed.Set(name, value)
	}
	if len(fixed) > 0 {
		hash += fixedMark + fixed.Encode()
	}
	return hash, nil
}

func failedStart(ctx context.Context, stage *transform.Stage, cause error) error {
	reason := wire.TransformFailed
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case wire.Passing(cause):
		reason = wire.Unavailable
	case stage.Meter != nil:
		stage.Meter.Failed.Add(1)
	}
	return reason.Errorf("smartmodule %q could not start: %v", stage.Name, cause)
}
