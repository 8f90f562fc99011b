package builtin

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/leatstream/leat/internal/transform"
	"github.com/leatstream/leat/internal/transform/builtin/regex"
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
	// An unquoted [a-z] arrives as ["a-z"], which would match every quotation mark too.
	var list []string
	if json.Unmarshal([]byte(params["regex"]), &list) == nil && len(list) > 0 {
		return nil, badParam("regex", fmt.Errorf("%.64s is a list; in YAML, put quotes around a pattern that begins with [", params["regex"]))
	}
	pattern, err := regex.Compile(params["regex"])
	if err != nil {
		return nil, badParam("regex", err)
	}
	return func() worker {
		matcher := pattern.NewMatcher()
		return func(ctx context.Context, in *transform.Record, out *transform.Output) error {
			if found, err := matcher.Match(ctx, in.Value); !found {
				return err
			}
			return out.Add(in, in.Key, in.Value)
		}
	}, nil
}
