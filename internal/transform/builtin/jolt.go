package builtin

import (
	"context"

	"github.com/leatstream/leat/internal/transform"
	"github.com/leatstream/leat/internal/transform/builtin/jolt"
)

var joltMap = definition{
	name:        "jolt",
	description: "Reshapes JSON with a Jolt spec",
	kind:        transform.Map,
	params: []Param{
		{Name: "spec", Description: "a JSON list of Jolt operations"},
		{Name: "context", Description: "a JSON object, which the modify operations read with ^", Optional: true},
	},
	compile: compileJolt,
}

func compileJolt(params map[string]string) (func() worker, error) {
	spec, err := jolt.Compile([]byte(params["spec"]), []byte(params["context"]))
	if err != nil {
		return nil, err // it says which of the two is bad
	}
	return func() worker {
		runner := spec.NewRunner()
		var results scratch
		return func(_ context.Context, in *transform.Record, out *transform.Output) error {
			value, err := runner.Apply(results.buffer, in.Value)
			if err != nil {
				return err
			}
			return results.add(out, in, in.Key, value)
		}
	}, nil
}
