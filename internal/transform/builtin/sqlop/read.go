package sqlop

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/leatstream/leat/internal/jsontree"
)

var types = []Type{Text, Int, BigInt, DoublePrecision, Timestamp, Bool, Char, SmallInt, Float, Numeric, Bytes, Date, Time, UUID, JSON}

// A Reader reads operations. The zero value is ready to use.
type Reader struct {
	arena  jsontree.Arena
	values []Value
}

// Read undoes Append. It does not check a value against its type. The operation
// lasts until the next call, or a change to record.
func (r *Reader) Read(record []byte) (Operation, error) {
	r.arena.Reset()
	root, err := r.arena.Parse(record)
	if err != nil {
		return Operation{}, err
	}
	body, upsert := root.Get("Insert"), root.Get("Upsert")
	if upsert != nil {
		body = upsert
	}
	if root.Len() != 1 || body.Kind() != jsontree.Object {
		return Operation{}, errors.New(`not an "Insert" or an "Upsert"; make one of it with the transform json-sql`)
	}
	var o Operation
	if o.Table, err = name(body, "table"); err != nil {
		return Operation{}, err
	}
	if upsert != nil {
		unique, err := name(body, "uniq_idx")
		if err != nil {
			return Operation{}, err
		}
		o.Unique = strings.Split(unique, ",")
	}
	values := body.Get("values")
	if values.Kind() != jsontree.Array || values.Len() == 0 {
		return Operation{}, errors.New(`the operation needs a list of one or more "values"`)
	}
	r.values = r.values[:0]
	for _, member := range values.Members() {
		value, err := readValue(member.Value)
		if err != nil {
			return Operation{}, err
		}
		r.values = append(r.values, value)
	}
	o.Values = r.values
	return o, nil
}

func readValue(node *jsontree.Node) (v Value, err error) {
	if v.Column, err = name(node, "column"); err != nil {
		return v, err
	}
	spelt := node.Get("type").Text()
	known := slices.Index(types, Type(spelt))
	if known < 0 {
		return v, fmt.Errorf("the column %.64q has the unknown type %.64q; use one of %v", v.Column, spelt, types)
	}
	v.Type = types[known]
	switch raw := node.Get("raw_value"); raw.Kind() {
	case jsontree.Null:
		v.Null = true
	case jsontree.String:
		v.Raw = raw.Text()
	default:
		return v, fmt.Errorf(`the column %.64q needs a string or null as its "raw_value", not %s`, v.Column, raw.Kind())
	}
	return v, nil
}

func name(object *jsontree.Node, key string) (string, error) {
	node := object.Get(key)
	if node.Kind() != jsontree.String || node.Text() == "" {
		return "", fmt.Errorf("the operation needs a name as its %q", key)
	}
	return node.Text(), nil
}
