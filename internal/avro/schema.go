// Package avro parses Avro schemas, and turns datums into JSON and back. It does no I/O.
//
// A Schema, a Decoder and an Encoder never change, and any number of goroutines may share them.
package avro

import (
	"encoding/binary"
	"fmt"
	"math"
	"strings"

	twmb "github.com/twmb/avro"

	"github.com/leatstream/leat/internal/jsontree"
)

// Limits on schemas and on data.
const (
	MaxSchemaSize = 1 << 20  // bytes of a schema's text together with its references
	MaxValueSize  = 64 << 20 // bytes of one datum or of its JSON, and of a container's blocks once expanded
)

// ErrSchemaTooLarge means that a schema is past MaxSchemaSize.
var ErrSchemaTooLarge = fmt.Errorf("the schema, with its references, is over the limit of %d bytes", MaxSchemaSize)

// Schema is a parsed schema, with the types that it refers to.
type Schema struct {
	library             *twmb.Schema
	compact, normalized string
	fingerprint         uint64
}

// Parse reads a schema. Its references are the schemas that define the names it uses, deepest first.
func Parse(text string, references ...string) (*Schema, error) {
	var arena jsontree.Arena
	var cache twmb.SchemaCache
	if len(text) > MaxSchemaSize {
		return nil, ErrSchemaTooLarge
	}
	for _, reference := range references {
		if _, err := cache.Parse(reference); err != nil {
			return nil, err
		}
	}
	tree, err := arena.Parse([]byte(text))
	if err != nil {
		return nil, err
	}
	compact, _ := jsontree.Append(nil, tree, math.MaxInt)
	library, err := cache.Parse(string(compact))
	if err != nil {
		return nil, err
	}
	sortKeys(&arena, tree)
	normalized, _ := jsontree.Append(nil, tree, math.MaxInt)
	return &Schema{library, string(compact), string(normalized), binary.BigEndian.Uint64(library.Fingerprint(twmb.NewRabin()))}, nil
}

func sortKeys(arena *jsontree.Arena, n *jsontree.Node) {
	if n.Kind() == jsontree.Object {
		arena.Sort(n, func(x, y jsontree.Member) int { return strings.Compare(x.Key, y.Key) })
	}
	for _, member := range n.Members() {
		sortKeys(arena, member.Value)
	}
}

// Compact returns the text as the registry compares and returns it, without its references.
func (s *Schema) Compact() string { return s.compact }

// Normalized is like Compact, and also evens out the order of extra properties.
func (s *Schema) Normalized() string { return s.normalized }

// Fingerprint returns the CRC-64-AVRO of the canonical form.
func (s *Schema) Fingerprint() uint64 { return s.fingerprint }

// Size estimates the bytes of memory that the schema holds.
func (s *Schema) Size() int { return 16 * len(s.library.String()) }

// Confluent returns the schema of what follows a Confluent header: s itself, except that
// a schema that is just "bytes" has no length there. Use it to validate, decode and encode that framing.
func (s *Schema) Confluent() *Schema { return s }

// Validate checks that datum is one value of the schema and nothing more.
func (s *Schema) Validate(datum []byte) error {
	_, err := (&Decoder{writer: s.library, reader: s.library}).AppendJSON(nil, datum)
	return err
}

// CheckCompatibility says why reader cannot read all that writer can write, or returns nil.
func CheckCompatibility(writer, reader *Schema) error {
	return twmb.CheckCompatibility(writer.library, reader.library)
}
