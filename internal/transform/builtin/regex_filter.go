package builtin

import (
	"context"
	"regexp"

	"github.com/leatstream/leat/internal/transform"
)

var regexFilter = definition{
	name:        "regex-filter",
	description: "Keeps the records whose value matches a regular expression",
	kind:        transform.Filter,
	params:      []Param{{Name: "regex", Description: "a regular expression, which may match anywhere in the value"}},
	compile:     compileRegexFilter,
	burstBytes:  16 << 10,
}

func compileRegexFilter(params map[string]string) (func() worker, error) {
	pattern, err := regexp.Compile(params["regex"])
	if err != nil {
		return nil, badParam("regex", err)
	}
	return func() worker {
		return func(_ context.Context, in *transform.Record, out *transform.Output) error {
			if !pattern.Match(in.Value) {
				return nil
			}
			return out.Add(in, in.Key, in.Value)
		}
	}, nil
}
