package builtin

import (
	"context"
	"fmt"

	"github.com/leatstream/leat/internal/jsontree"
	"github.com/leatstream/leat/internal/transform"
	"github.com/leatstream/leat/internal/transform/builtin/sqlop"
)

var jsonSQL = definition{
	name:        "json-sql",
	description: "Turns JSON into operations for the SQL sink",
	kind:        transform.Map,
	params:      []Param{{Name: "mapping", Description: "a JSON object with the table, and a path and a type for each column"}},
	compile:     compileJSONSQL,
}

func compileJSONSQL(params map[string]string) (func() worker, error) {
	mapping, err := parseMapping(params["mapping"])
	if err != nil {
		return nil, badParam("mapping", err)
	}
	return func() worker { return (&rowMaker{mapping: mapping}).work }, nil
}

type rowMaker struct {
	*mapping
	arena   jsontree.Arena
	results scratch
	values  []sqlop.Value
}

func (m *rowMaker) work(_ context.Context, in *transform.Record, out *transform.Output) error {
	defer func() {
		m.arena.Reset()
		clear(m.values) // they point into the record
	}()
	record, err := m.arena.Parse(in.Value)
	if err != nil {
		return err
	}
	m.values = m.values[:0]
	room := transform.MaxResultBytes
	for i := range m.columns {
		value, err := m.columns[i].read(record)
		if err != nil {
			return err
		}
		if room -= len(value.Raw); room < 0 {
			return transform.ErrOutputLimit
		}
		m.values = append(m.values, value)
	}
	operation := sqlop.Operation{Table: m.table, Unique: m.unique, Values: m.values}
	value, err := operation.Append(m.results.buffer, transform.MaxResultBytes)
	if err != nil {
		return err
	}
	return m.results.add(out, in, in.Key, value)
}

func (c *column) read(record *jsontree.Node) (sqlop.Value, error) {
	node := c.path.Find(record)
	if node == nil {
		node = c.fallback
	}
	value := sqlop.Value{Column: c.name, Type: c.sqlType}
	switch node.Kind() {
	case jsontree.Missing:
		if c.required {
			return value, fmt.Errorf("the record has nothing at %q, which the column %q requires", c.path, c.name)
		}
		value.Null = true
	case jsontree.Null:
		value.Null = true
	case jsontree.Array, jsontree.Object:
		text, err := jsontree.Append(nil, node, transform.MaxResultBytes)
		if err != nil {
			return value, err
		}
		value.Raw = string(text)
	default:
		value.Raw = node.Text()
	}
	return value, nil
}
