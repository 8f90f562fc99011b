// Package sqlop is the format of the records that json-sql makes for a SQL sink:
//
//	{"Insert":{"table":"t","values":[{"column":"c","raw_value":"7","type":"Int"}]}}
//	{"Upsert":{"table":"t","values":[{"column":"c","raw_value":null,"type":"Text"}],"uniq_idx":"c"}}
//
// It is Fluvio's, but that a raw_value may be null.
package sqlop

import (
	"strings"

	"github.com/leatstream/leat/internal/jsontree"
)

// Operation writes one row.
type Operation struct {
	Table  string
	Values []Value
	// Unique makes it an upsert: a row that is equal in these columns is updated.
	Unique []string
}

// Value is what goes in one column.
type Value struct {
	Column string
	Type   Type
	Raw    string // text for the sink to read as Type
	Null   bool
}

// Type says how to read a value's text.
type Type string

// The types of value.
const (
	Bool            Type = "Bool"
	Char            Type = "Char" // an 8-bit number
	SmallInt        Type = "SmallInt"
	Int             Type = "Int"
	BigInt          Type = "BigInt"
	Float           Type = "Float"
	DoublePrecision Type = "DoublePrecision"
	Numeric         Type = "Numeric"
	Text            Type = "Text"
	Bytes           Type = "Bytes" // the text's own bytes
	Timestamp       Type = "Timestamp"
	Date            Type = "Date"
	Time            Type = "Time"
	UUID            Type = "Uuid"
	JSON            Type = "Json"
)

// Append appends the operation as a record's value. It gives up with
// jsontree.ErrTooLong once dst is longer than limit.
func (o *Operation) Append(dst []byte, limit int) ([]byte, error) {
	opening := `{"Insert":{"table":`
	if len(o.Unique) > 0 {
		opening = `{"Upsert":{"table":`
	}
	dst = jsontree.AppendString(append(dst, opening...), o.Table)
	dst = append(dst, `,"values":[`...)
	for i, v := range o.Values {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = jsontree.AppendString(append(dst, `{"column":`...), v.Column)
		if dst = append(dst, `,"raw_value":`...); v.Null {
			dst = append(dst, "null"...)
		} else {
			dst = jsontree.AppendString(dst, v.Raw)
		}
		dst = append(jsontree.AppendString(append(dst, `,"type":`...), string(v.Type)), '}')
		if len(dst) > limit {
			return nil, jsontree.ErrTooLong
		}
	}
	dst = append(dst, ']')
	if len(o.Unique) > 0 {
		dst = jsontree.AppendString(append(dst, `,"uniq_idx":`...), strings.Join(o.Unique, ","))
	}
	return append(dst, "}}"...), nil
}
