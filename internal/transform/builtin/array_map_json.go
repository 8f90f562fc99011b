package builtin

import (
	"context"
	"fmt"

	"github.com/leatstream/leat/internal/jsontree"
	"github.com/leatstream/leat/internal/transform"
)

var arrayMapJSON = definition{
	name:        "array-map-json",
	description: "Makes a record of each element of a JSON array",
	kind:        transform.ArrayMap,
	compile:     func(map[string]string) (func() worker, error) { return newArraySplitter, nil },
}

func newArraySplitter() worker {
	var arena jsontree.Arena
	var results scratch
	return func(_ context.Context, in *transform.Record, out *transform.Output) error {
		defer arena.Reset()
		array, err := arena.Parse(in.Value)
		switch {
		case err != nil:
			return err
		case array.Kind() != jsontree.Array:
			return fmt.Errorf("the value must be a JSON array, not %s", array.Kind())
		case array.Len() > maxResults:
			return errTooManyResults
		}
		for _, element := range array.Members() {
			if err := results.addTree(out, in, nil, element.Value); err != nil {
				return err
			}
		}
		return nil
	}
}
