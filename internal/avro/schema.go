// Package avro parses Avro schemas, and turns datums into JSON and back. It does no I/O.
//
// Schemas are as little trusted as data, since a container file brings its own: all work
// is bounded by the input's size and the limits below.
//
// A Schema, a Decoder and an Encoder never change, and any number of goroutines may share them.
package avro

import (
	"errors"
	"fmt"
	"math"

	twmb "github.com/twmb/avro"

	"github.com/leatstream/leat/internal/jsontree"
)

// Limits on schemas and on data.
const (
	MaxSchemaSize = 1 << 20  // bytes of a schema's text together with its references
	maxValueSize  = 64 << 20 // bytes of one datum or of its JSON, and of a container's blocks once expanded

	maxNameSize     = 512      // bytes of a type's full name, or of a field's name or a symbol
	maxDefaultsSize = 4 << 20  // bytes of a schema's defaults, as datums
	maxExpandedSize = 16 << 20 // bytes of a schema's canonical form, or of its defaults as JSON
	maxDepth        = jsontree.MaxDepth

	// Nulls and records take no bytes, so a datum's size alone does not bound its values.
	freeValues    = 4096
	valuesPerByte = 16
	maxValues     = maxValueSize // each takes a byte of JSON at least
)

// valuesIn returns how many values so many bytes may hold.
func valuesIn(bytes int) int { return min(freeValues+valuesPerByte*bytes, maxValues) }

// ErrSchemaTooLarge means that a schema is past MaxSchemaSize.
var ErrSchemaTooLarge = fmt.Errorf("the schema, with its references, is over the limit of %d bytes", MaxSchemaSize)

// Schema is a parsed schema, with the types that it refers to.
type Schema struct {
	root        *node
	compact     string
	normalized  string
	standalone  string // with the definitions from its references
	fingerprint uint64
	size        int
	badDefault  error
}

// Parse reads a schema. Its references are the schemas that define the names it uses, deepest first.
func Parse(text string, references ...string) (*Schema, error) {
	s, err := ParseWritten(text, references...)
	if err == nil && s.badDefault != nil {
		return nil, s.badDefault
	}
	return s, err
}

// ParseWritten is Parse for a schema that data has been written with elsewhere. Many writers let a default
// of the wrong type pass, and reading their data needs none. Such a schema cannot encode, or be a reader's.
func ParseWritten(text string, references ...string) (*Schema, error) {
	p := parser{named: map[string]*node{}, room: MaxSchemaSize}
	if err := p.references(references); err != nil {
		return nil, err
	}
	room := p.room
	root, err := p.document(text)
	if err != nil {
		return nil, err
	}
	defaultsSize, badDefault := encodeDefaults(p.defaulted)
	compact, compactErr := compactForm.print(root, room)
	standalone, standaloneErr := compact, error(nil)
	if len(references) > 0 {
		standalone, standaloneErr = standaloneForm.print(root, MaxSchemaSize)
	}
	canonical, canonicalErr := canonicalForm.print(root, maxExpandedSize)
	if err := errors.Join(compactErr, standaloneErr, canonicalErr); errors.Is(err, jsontree.ErrTooDeep) {
		return nil, fmt.Errorf("the schema, with its references, is nested more than %d deep", maxDepth)
	} else if err != nil {
		return nil, ErrSchemaTooLarge
	}
	hash := twmb.NewRabin()
	hash.Write([]byte(canonical))
	normalized, _ := normalForm.print(root, math.MaxInt) // as long and as deep as the compact form
	// The names point into the text, and those with escapes into a copy.
	texts := 2*(MaxSchemaSize-p.room) + len(compact) + len(normalized) + len(standalone)
	return &Schema{root, compact, normalized, standalone, hash.Sum64(), texts + p.trim() + defaultsSize, badDefault}, nil
}

// CheckDefaults returns the error that ParseWritten has let pass, if there was one.
func (s *Schema) CheckDefaults() error { return s.badDefault }

// Compact returns the text as the registry compares and returns it, without its references. White
// space, the order of Avro's own attributes and the way that a name is qualified make no difference to it.
func (s *Schema) Compact() string { return s.compact }

// Normalized is like Compact, and also evens out the order of extra properties.
func (s *Schema) Normalized() string { return s.normalized }

// Fingerprint returns the CRC-64-AVRO of the canonical form.
func (s *Schema) Fingerprint() uint64 { return s.fingerprint }

// Size estimates the bytes of memory that the schema holds.
func (s *Schema) Size() int { return s.size }

// Confluent returns the schema of what follows a Confluent header: s itself, except that
// a schema that is just "bytes" has no length there. Use it to validate, decode and encode that framing.
func (s *Schema) Confluent() *Schema {
	if s.root.kind != bytesKind {
		return s
	}
	framed, root := *s, *s.root
	framed.root, root.unsized = &root, true
	return &framed
}

// Validate checks that datum is one value of the schema and nothing more. It allocates only for an error.
func (s *Schema) Validate(datum []byte) error {
	c := newCursor(datum)
	c.skip(s.root)
	return c.finish()
}
