// Package builtin holds the SmartModules that are part of leat. They are native
// code outside the sandbox, so each bounds its own time, nesting and output.
package builtin

import (
	"context"
	"slices"
	"strings"

	"github.com/leatstream/leat/internal/avro/schemas"
	"github.com/leatstream/leat/internal/transform"
)

// Builtin is a module that every node has. All are stateless.
type Builtin struct {
	Name, Description string
	Params            []Param
	// Module's Open refuses missing, unknown and bad parameters, unless Bind does.
	Module transform.Module
	// Bind, if set, finds a stream's schemas, and Module then needs its Binding in
	// Stage.Bound. An error that is wire.Passing is a registry's silence.
	Bind func(ctx context.Context, params map[string]string, registries schemas.Registries) (*Binding, error)
}

// A Binding is a built-in made ready for one stream.
type Binding struct {
	// Fixed has the parameters that could mean something else later, in a form that cannot.
	Fixed     map[string]string
	newWorker func(transform.Setup) worker
}

// Param describes a parameter of a built-in.
type Param struct {
	Name, Description string
	Optional          bool
}

var table = []Builtin{
	define(arrayMapJSON),
	define(avroDecode),
	define(avroEncode),
	define(joltMap),
	define(jsonSQL),
	define(regexFilter),
	define(xmlToJSON),
}

// groups are the publishers under which users' files know these modules.
var groups = []string{"infinyon", "infinyon-labs"}

// All returns the built-ins in the order of their names.
func All() []Builtin { return slices.Clone(table) }

// Find returns the built-in that [GROUP/]NAME[@VERSION] refers to. Any version will do.
func Find(reference string) (Builtin, bool) {
	name, version, versioned := strings.Cut(reference, "@")
	if group, rest, grouped := strings.Cut(name, "/"); grouped && slices.Contains(groups, group) {
		name = rest
	}
	i := slices.IndexFunc(table, func(b Builtin) bool { return b.Name == name })
	if i < 0 || versioned && version == "" {
		return Builtin{}, false
	}
	return table[i], true
}
