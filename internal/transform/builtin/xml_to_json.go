package builtin

import (
	"context"
	"fmt"

	"github.com/leatstream/leat/internal/jsontree"
	"github.com/leatstream/leat/internal/transform"
	"github.com/leatstream/leat/internal/transform/builtin/xmljson"
)

var xmlToJSON = definition{
	name:        "xml-to-json",
	description: "Turns XML into JSON, whole or as a record for each element of one name",
	kind:        transform.ArrayMap,
	params: []Param{
		{Name: "split", Description: "the name of the elements that each become a record", Optional: true},
		{Name: "strings", Description: "true to keep numbers and booleans as strings", Optional: true},
	},
	compile: compileXMLToJSON,
}

func compileXMLToJSON(params map[string]string) (func() worker, error) {
	options := xmljson.Options{Split: params["split"], Strings: params["strings"] == "true"}
	if split, given := params["split"]; given && !xmljson.IsName(split) {
		return nil, badParam("split", fmt.Errorf("%.64q is not an element's name; give one name, with no path or brackets", split))
	}
	if text, given := params["strings"]; given && text != "true" && text != "false" {
		return nil, badParam("strings", fmt.Errorf("it must be true or false, not %.64q", text))
	}
	return func() worker {
		var arena jsontree.Arena
		var results scratch
		return func(ctx context.Context, in *transform.Record, out *transform.Output) error {
			count := 0
			err := xmljson.Convert(ctx, &arena, in.Value, options, func(tree *jsontree.Node) error {
				if count++; count > maxResults {
					return errTooManyResults
				}
				return results.addTree(out, in, in.Key, tree)
			})
			if err == nil && count == 0 { // a feed with no news, unless split is misspelt
				return remark(fmt.Sprintf("a document has no <%s>; such documents give no records", options.Split))
			}
			return err
		}
	}, nil
}
