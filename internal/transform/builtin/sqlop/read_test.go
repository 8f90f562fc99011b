package sqlop_test

import (
	"reflect"
	"strings"
	"testing"

	"github.com/leatstream/leat/internal/transform/builtin/sqlop"
)

const (
	insert = `{"Insert":{"table":"readings","values":[{"column":"level","raw_value":"7","type":"Int"}]}}`
	upsert = `{ "Upsert": {"uniq_idx": "a,b", "values": [{"type": "Uuid", "raw_value": null, "column": "\u0061"}], "table": "t"} }`
)

func TestRead(t *testing.T) {
	var reader sqlop.Reader
	for record, want := range map[string]sqlop.Operation{
		insert: {Table: "readings", Values: []sqlop.Value{{Column: "level", Type: sqlop.Int, Raw: "7"}}},
		upsert: {Table: "t", Unique: []string{"a", "b"}, Values: []sqlop.Value{{Column: "a", Type: sqlop.UUID, Null: true}}},
	} {
		if got, err := reader.Read([]byte(record)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s gave %+v, %v", record, got, err)
		}
	}
}

func TestReadRefuses(t *testing.T) {
	for record, want := range map[string]string{
		"":                                     "not JSON",
		`[{"Insert":{}}]`:                      "json-sql",
		`{"Insert":{},"Upsert":{}}`:            "json-sql",
		`{"Insert":{"table":"t","values":[]}}`: "one or more",
		strings.Replace(insert, `"readings"`, "7", 1):  `"table"`,
		strings.Replace(insert, "Insert", "Upsert", 1): `"uniq_idx"`,
		strings.Replace(insert, "level", "", 1):        `"column"`,
		strings.Replace(insert, `"7"`, "7", 1):         "not a number",
		strings.Replace(insert, "Int", "int", 1):       "unknown type",
	} {
		if _, err := new(sqlop.Reader).Read([]byte(record)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", record, err, want)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add([]byte(insert))
	f.Add([]byte(upsert))
	f.Fuzz(func(t *testing.T, record []byte) {
		first, err := new(sqlop.Reader).Read(record)
		if err != nil {
			return
		}
		written, _ := first.Append(nil, 1<<30)
		if second, err := new(sqlop.Reader).Read(written); err != nil || !reflect.DeepEqual(first, second) {
			t.Errorf("%+v was read back as %+v, %v", first, second, err)
		}
	})
}
