package feed

import (
	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/agent/spec"
	"github.com/leatstream/leat/internal/agent/state"
)

// MapperOf returns what the feed of a type's first lane makes of a record.
func MapperOf(t spec.Type) func(*client.Record) (state.Write, error) {
	return newMapper(t, t.Lanes[0]).write
}
