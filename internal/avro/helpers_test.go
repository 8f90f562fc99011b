package avro_test

import (
	"encoding/binary"
	"fmt"
	"strings"
	"testing"

	"github.com/leatstream/leat/internal/avro"
)

func parse(t testing.TB, text string, references ...string) *avro.Schema {
	t.Helper()
	schema, err := avro.Parse(text, references...)
	if err != nil {
		t.Fatalf("%.500s: %v", text, err)
	}
	return schema
}

func decode(writer, reader *avro.Schema, unions avro.Unions, datum []byte) (string, error) {
	decoder, err := avro.NewDecoder(writer, reader, unions)
	if err != nil {
		return "", err
	}
	out, err := decoder.AppendJSON([]byte("kept"), datum)
	return strings.TrimPrefix(string(out), "kept"), err
}

func mustDecode(t testing.TB, writer, reader *avro.Schema, unions avro.Unions, datum []byte) string {
	t.Helper()
	out, err := decode(writer, reader, unions, datum)
	if err != nil {
		t.Fatalf("%.200x as %.500s: %v", datum, writer.Compact(), err)
	}
	return out
}

func encode(t testing.TB, writer *avro.Schema, unions avro.Unions, json string) []byte {
	t.Helper()
	datum, err := avro.NewEncoder(writer, unions).AppendDatum([]byte("kept"), []byte(json))
	if err != nil {
		t.Fatalf("%.200s as %.500s: %v", json, writer.Compact(), err)
	}
	return datum[len("kept"):]
}

func equal[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got  %.2000s\nwant %.2000s", fmt.Sprint(got), fmt.Sprint(want))
	}
}

func fails(t testing.TB, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) || len(err.Error()) > 1000 {
		t.Errorf("got the error %.1000v, want a short one with %q", err, want)
	}
}

// record spells a record's schema from fields such as `a "int"` and `b "int","default":1`.
func record(name string, fields ...string) string {
	var list []string
	for _, field := range fields {
		name, rest, _ := strings.Cut(field, " ")
		list = append(list, fmt.Sprintf(`{"name":%q,"type":%s}`, name, rest))
	}
	return fmt.Sprintf(`{"type":"record","name":%q,"fields":[%s]}`, name, strings.Join(list, ","))
}

func array(items string) string  { return `{"type":"array","items":` + items + `}` }
func mapOf(values string) string { return `{"type":"map","values":` + values + `}` }
func long(n int64) string        { return string(binary.AppendVarint(nil, n)) }

const (
	suit    = `{"type":"enum","name":"Suit","symbols":["A","B"]}`
	pair    = `{"type":"fixed","name":"Pair","size":2}`
	money   = `{"type":"bytes","logicalType":"decimal","precision":4,"scale":2}`
	linked  = `{"type":"record","name":"L","fields":[{"name":"next","type":["null","L"]}]}`
	longMin = "-9223372036854775808"
)
