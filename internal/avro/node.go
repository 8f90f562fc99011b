package avro

import (
	"strings"

	"github.com/leatstream/leat/internal/jsontree"
)

type kind uint8

const (
	nullKind kind = iota
	booleanKind
	intKind // the numbers are in the order in which they widen
	longKind
	floatKind
	doubleKind
	bytesKind
	stringKind
	recordKind
	enumKind
	fixedKind
	arrayKind
	mapKind
	unionKind
)

var kindNames = []string{"null", "boolean", "int", "long", "float", "double", "bytes", "string", "record", "enum", "fixed", "array", "map", "union"}

func (k kind) String() string  { return kindNames[k] }
func (k kind) primitive() bool { return k <= stringKind }
func (k kind) named() bool     { return recordKind <= k && k <= fixedKind }

// promotes reports whether a reader of another kind can take a value of k.
func (k kind) promotes(to kind) bool {
	return intKind <= k && k < to && to <= doubleKind || k == bytesKind && to == stringKind || k == stringKind && to == bytesKind
}

// A node is a type. Those of a recursive schema form a cycle.
type node struct {
	kind     kind
	unsized  bool // bytes that run to the end of the datum
	imported bool // defined by a reference
	size     int  // of a fixed
	items    *node
	fields   []*field
	branches []*node
	symbols  []string
	fallback string         // the symbol that is an enum's default, if it has one
	index    map[string]int // of the fields, branches or symbols, by name
	takers   *takers        // of a union

	name    string // in full; that of the kind for a type without one
	aliases []string
	logical
	source *jsontree.Node // the JSON that defines it, until the schema is parsed
}

type field struct {
	name    string
	typ     *node
	aliases []string
	source  *jsontree.Node

	// fallback is the default, if there is one, and datum its encoding.
	fallback *jsontree.Node
	datum    []byte
	progress progress
}

// nullable reports whether null is one of the type's values.
func (t *node) nullable() bool {
	return t.kind == nullKind || t.kind == unionKind && len(t.takers[jsontree.Null]) > 0
}

// String describes the type in an error.
func (t *node) String() string {
	switch {
	case t.kind.named():
		return t.kind.String() + " " + t.name
	case t.kind != unionKind:
		return t.name
	}
	var names []string
	for _, branch := range t.branches {
		if len(names) == 8 {
			names = append(names, "…")
			break
		}
		names = append(names, branch.name)
	}
	return "[" + strings.Join(names, ", ") + "]"
}

// logical is what a logical type adds to the meaning of a value. It never changes how one is printed.
type logical struct {
	precision, scale int    // of a decimal; precision is zero for anything else
	unit             string // of a date or a time
}

var timeUnits = map[string]string{
	"date":        "days",
	"time-millis": "milliseconds", "timestamp-millis": "milliseconds", "local-timestamp-millis": "milliseconds",
	"time-micros": "microseconds", "timestamp-micros": "microseconds", "local-timestamp-micros": "microseconds",
	"timestamp-nanos": "nanoseconds", "local-timestamp-nanos": "nanoseconds",
}

// logicalOf ignores a logical type that is unknown or ill-formed, as the specification asks.
func logicalOf(k kind, source *jsontree.Node) logical {
	switch name := source.Get("logicalType").Text(); {
	case k == intKind || k == longKind:
		return logical{unit: timeUnits[name]}
	case name == "decimal" && (k == bytesKind || k == fixedKind):
		precision, _ := count(source.Get("precision"))
		scale, ok := count(source.Get("scale"))
		if (ok || source.Get("scale") == nil) && scale <= precision {
			return logical{precision: precision, scale: scale}
		}
	}
	return logical{}
}
