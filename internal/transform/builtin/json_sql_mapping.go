package builtin

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/leatstream/leat/internal/dotpath"
	"github.com/leatstream/leat/internal/jsontree"
	"github.com/leatstream/leat/internal/transform/builtin/sqlop"
)

// maxColumns is as many as SQLite allows, and more than PostgreSQL does.
const maxColumns = 2000

var sqlTypes = map[string]sqlop.Type{
	"bigint": sqlop.BigInt, "int8": sqlop.BigInt,
	"integer": sqlop.Int, "int": sqlop.Int, "int4": sqlop.Int,
	"smallint": sqlop.SmallInt, "int2": sqlop.SmallInt,
	"boolean": sqlop.Bool, "bool": sqlop.Bool,
	"bytea": sqlop.Bytes, "bytes": sqlop.Bytes,
	"float": sqlop.Float, "float4": sqlop.Float, "real": sqlop.Float,
	"double precision": sqlop.DoublePrecision, "doubleprecision": sqlop.DoublePrecision, "float8": sqlop.DoublePrecision,
	"numeric": sqlop.Numeric, "decimal": sqlop.Numeric,
	"date": sqlop.Date, "time": sqlop.Time, "timestamp": sqlop.Timestamp,
	"json": sqlop.JSON, "jsonb": sqlop.JSON,
	"text": sqlop.Text, "uuid": sqlop.UUID,
}

// mapping is json-sql's parameter.
type mapping struct {
	table   string
	unique  []string
	columns []column
}

type column struct {
	name     string
	path     dotpath.Path
	sqlType  sqlop.Type
	fallback *jsontree.Node
	required bool
}

func parseMapping(text string) (*mapping, error) {
	root, err := new(jsontree.Arena).Parse([]byte(text))
	if err != nil {
		return nil, err
	}
	// A tree keeps only the last of two columns with one name.
	_, err = jsontext.NewDecoder(strings.NewReader(strings.TrimPrefix(text, "\ufeff"))).ReadValue()
	if bad, ok := errors.AsType[*jsontext.SyntacticError](err); ok && errors.Is(err, jsontext.ErrDuplicateName) {
		return nil, fmt.Errorf("%q is given twice; remove one", bad.JSONPointer.LastToken())
	}
	top := readFields(root, "it", "table", "operation", "unique-columns", "map-columns", "columns")
	m := &mapping{table: top.need(jsontree.String, "table").Text()}
	operation := cmp.Or(top.get(jsontree.String, "operation").Text(), "insert")
	for _, name := range top.get(jsontree.Array, "unique-columns").Members() {
		if name.Value.Kind() != jsontree.String || name.Value.Text() == "" || strings.Contains(name.Value.Text(), ",") {
			return nil, errors.New(`"unique-columns" must be a list of names, none with a comma in it`)
		}
		m.unique = append(m.unique, name.Value.Text())
	}
	columns := top.need(jsontree.Object, "map-columns", "columns")
	switch upsert := strings.EqualFold(operation, "upsert"); {
	case top.err != nil:
		return nil, top.err
	case m.table == "":
		return nil, errors.New(`"table" is empty; give the table's name`)
	case !upsert && !strings.EqualFold(operation, "insert"):
		return nil, fmt.Errorf("the operation must be insert or upsert, not %.64q", operation)
	case upsert != (len(m.unique) > 0):
		return nil, errors.New(`"unique-columns" and the operation upsert go together; give both or neither`)
	case columns.Len() == 0 || columns.Len() > maxColumns:
		return nil, fmt.Errorf("it must have from 1 to %d columns, not %d", maxColumns, columns.Len())
	}
	for _, member := range columns.Members() {
		c, err := parseColumn(member.Key, member.Value)
		if err != nil {
			return nil, err
		}
		m.columns = append(m.columns, c)
	}
	return m, nil
}

func parseColumn(name string, node *jsontree.Node) (c column, err error) {
	if name == "" {
		return c, errors.New("a column has no name")
	}
	what := fmt.Sprintf("the column %.64q", name)
	outer := readFields(node, what, "json-key", "json_key", "value")
	path := outer.need(jsontree.String, "json-key", "json_key").Text()
	inner := readFields(outer.need(jsontree.Object, "value"), "the value of "+what, "type", "default", "required")
	typeName := inner.need(jsontree.String, "type").Text()
	c = column{
		name:     name,
		sqlType:  sqlTypes[strings.ToLower(typeName)],
		required: inner.get(jsontree.Bool, "required").Text() == "true",
	}
	if fallback := inner.object.Get("default"); fallback.Kind() != jsontree.Null {
		c.fallback = fallback
	}
	if err := cmp.Or(outer.err, inner.err); err != nil {
		return c, err
	}
	if c.sqlType == "" {
		return c, fmt.Errorf("%s has the unknown type %.64q; use one of %s", what, typeName, strings.Join(slices.Sorted(maps.Keys(sqlTypes)), ", "))
	}
	if c.path, err = dotpath.Parse(path); err != nil {
		return c, fmt.Errorf("in %s, %w", what, err)
	}
	return c, nil
}

// fields reads an object strictly, and keeps the first thing that is wrong with it.
type fields struct {
	object *jsontree.Node
	what   string
	err    error
}

func readFields(object *jsontree.Node, what string, known ...string) *fields {
	f := &fields{object: object, what: what}
	if object.Kind() != jsontree.Object {
		f.fail("must be an object, not %s", object.Kind())
	}
	for _, member := range object.Members() {
		if !slices.Contains(known, member.Key) {
			f.fail("has the unknown key %.64q; its keys are %s", member.Key, strings.Join(known, ", "))
		}
	}
	return f
}

func (f *fields) fail(format string, args ...any) {
	f.err = cmp.Or(f.err, fmt.Errorf("%s %s", f.what, fmt.Sprintf(format, args...)))
}

// get returns the value under one of a key's spellings, or nil if it is absent or null.
func (f *fields) get(kind jsontree.Kind, spellings ...string) (found *jsontree.Node) {
	for _, key := range spellings {
		switch value := f.object.Get(key); {
		case value == nil, value.Kind() == jsontree.Null:
		case found != nil:
			f.fail("has both %q and %q; remove one", spellings[0], key)
		case value.Kind() != kind:
			f.fail("must have %s for %q, not %s", kind, key, value.Kind())
		default:
			found = value
		}
	}
	return found
}

func (f *fields) need(kind jsontree.Kind, spellings ...string) *jsontree.Node {
	value := f.get(kind, spellings...)
	if value == nil {
		f.fail("needs %q", spellings[0])
	}
	return value
}
