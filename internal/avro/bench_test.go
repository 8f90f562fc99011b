package avro_test

import (
	"testing"

	twmb "github.com/twmb/avro"

	"github.com/leatstream/leat/internal/avro"
)

func BenchmarkOrder(b *testing.B) {
	fields := []string{`id "long"`, `customer "string"`, `note ["null","string"]`, "suit " + suit,
		"lines " + array(record("Line", `sku "string"`, `count "int"`, `price "double"`))}
	text := record("Order", fields...)
	json := []byte(`{"id":347857486343,"customer":"Ada Lovelace","note":"leave at the door","suit":"B",` +
		`"lines":[{"sku":"A-1001","count":2,"price":12.5},{"sku":"B-2002","count":1,"price":0.99}]}`)
	schema := parse(b, text)
	datum := encode(b, schema, avro.Plain, string(json))
	run := func(name string, convert func(dst, in []byte) ([]byte, error), in []byte) {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			var out []byte
			for b.Loop() {
				var err error
				if out, err = convert(out[:0], in); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
	decoder := func(reader *avro.Schema) *avro.Decoder {
		d, err := avro.NewDecoder(schema, reader, avro.Plain)
		equal(b, err, nil)
		return d
	}
	run("validate", func(_, in []byte) ([]byte, error) { return nil, schema.Validate(in) }, datum)
	run("decode", decoder(nil).AppendJSON, datum)
	run("decode-reordered", decoder(parse(b, record("Order", append(fields[1:], fields[0])...))).AppendJSON, datum)
	run("encode", avro.NewEncoder(schema, avro.Plain).AppendDatum, json)
	library := twmb.MustParse(text)
	run("decode-by-library", func(_, in []byte) ([]byte, error) {
		var value any
		if _, err := library.Decode(in, &value, twmb.TaggedUnions()); err != nil {
			return nil, err
		}
		return library.EncodeJSON(value)
	}, datum)
}
