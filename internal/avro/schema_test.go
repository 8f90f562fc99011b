package avro_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/leatstream/leat/internal/avro"
)

func TestSpellingsOfOneSchemaHaveOneCompactForm(t *testing.T) {
	const want = `{"type":"record","name":"R","namespace":"x","doc":"é","fields":[{"name":"a","type":"int","default":1},{"name":"b","type":["null","R"]}],"z":1,"y":2}`
	for _, text := range []string{
		want,
		"\ufeff" + strings.ReplaceAll(want, ",", " ,\r\n") + "\r\n",
		`{"z":1,"fields":[{"default":1,"order":"ascending","type":{"type":"int"},"name":"a"},{"name":"b","type":["null","x.R"]}],"y":2,"doc":"\u00e9","name":"x.R","type":"record"}`,
	} {
		equal(t, parse(t, text).Compact(), want)
	}
	equal(t, parse(t, want).Normalized(), strings.Replace(want, `"z":1,"y":2`, `"y":2,"z":1`, 1))
	for _, text := range []string{money, `{"type":"error","name":"E","fields":[{"name":"a","type":"int","order":"ignore","aliases":["b"],"p":[]}],"aliases":["F"]}`} {
		equal(t, parse(t, text).Compact(), text)
	}
}

// The results are those of Schema.toString in Avro 1.12.0, which Java's serializers send.
func TestTheCompactFormIsJavas(t *testing.T) {
	for text, want := range map[string]string{
		`{"type":"record","name":"R","doc":null,"fields":[{"name":"a","type":"int","doc":null,"aliases":[]}],"aliases":[]}`: record("R", `a "int"`),
		`{"type":"fixed","name":"x.F","size":1,"aliases":["x.Old","y.Other","Z","Old",".N"]}`:                               `{"type":"fixed","name":"F","namespace":"x","size":1,"aliases":["Old","y.Other","Z","N"]}`,
		`{"type":"record","name":"R","p":2,"default":1,"size":3,"fields":[]}`:                                               `{"type":"record","name":"R","fields":[],"p":2,"default":1}`,

		record("R", `a "int","aliases":["c","b","c"],"order":"DESCENDING"`): record("R", `a "int","order":"descending","aliases":["c","b"]`),
		record("R", `a "float","default":1.50`):                             record("R", `a "float","default":1.5`),

		`{"type":"int","p":{"a":[1e3,0,0.00001,12345678.9,-0.0]}}`:         `{"type":"int","p":{"a":[1000.0,0,1.0E-5,1.23456789E7,-0.0]}}`,
		`{"default":[],"items":"int","type":"array","doc":"d","name":"n"}`: `{"type":"array","items":"int","default":[]}`,
		`{"type":"int","doc":"d"}`:                                         `"int"`,
	} {
		equal(t, parse(t, text).Compact(), want)
	}
	unrounded := record("R", `a "long","default":9007199254740993.0`)
	equal(t, parse(t, unrounded).Compact(), unrounded)
}

func TestAWrittenSchemaWithABadDefaultOnlyDecodes(t *testing.T) {
	const complaint = "the default of field a is not valid"
	written, err := avro.ParseWritten(record("R", `a "string","default":null`))
	if err != nil {
		t.Fatal(err)
	}
	equal(t, mustDecode(t, written, nil, avro.Plain, []byte("\x02x")), `{"a":"x"}`)
	_, err = decode(parse(t, record("R")), written, avro.Plain, nil)
	fails(t, err, complaint)
	_, err = avro.NewEncoder(written, avro.Plain).AppendDatum(nil, []byte("{}"))
	fails(t, err, complaint)
}

func TestBadSchemas(t *testing.T) {
	for text, want := range map[string]string{
		``:                                    "not JSON",
		`string`:                              "not JSON",
		`7`:                                   "a type must be a name, an object or an array, not a number",
		`{}`:                                  `"type" is missing`,
		`{"type":{"type":"int"}}`:             `"type" must be a string, not an object`,
		`{"type":"array"}`:                    `the array has no "items"`,
		`{"type":"record","name":"R"}`:        `"fields" is missing`,
		`{"type":"fixed","name":"F"}`:         `needs a "size"`,
		`["int",["null"]]`:                    "cannot hold another union",
		`["int",{"type":"int"}]`:              "the branch int appears twice",
		record("a-b"):                         `the name "a-b" must be made of`,
		record("a..b"):                        `the name "" must be made of`,
		record("x.int"):                       "is a primitive type",
		record(strings.Repeat("a.", 300)):     "over the limit of 512 bytes",
		record("R", `1a "int"`):               `the field name "1a"`,
		record("R", `a "int"`, `a "int"`):     "the field a appears twice in record R",
		record("R", `a "array"`):              `field a: "array" is not a type by itself`,
		record("R", "a "+record("R")):         "R is defined twice",
		record("R", `a "int","order":"up"`):   `"order" must be`,
		record("R", `a "int","aliases":[1]`):  `"aliases" must hold strings`,
		record("R", `a "int","default":"1"`):  "the default of field a is not valid: expected int, but found a string",
		record("R", `a "int","default":null`): "expected int, but found null",
		record("R", `a "R","default":{}`):     "the default contains itself",

		record("R", "a "+money+`,"default":1`):                            "expected bytes, but found a number",
		record("R", "a "+record("S", `b ["null","int"]`)+`,"default":{}`): "field b: it is missing",
		record("R", "a "+record("S", `b "T"`)):                            `field a.b: the type "T" is unknown`,
		`{"type":"record","name":"R","fields":[1]}`:                       "field 1 of record R",
		`{"type":"enum","name":"E","symbols":["A","A"]}`:                  "the symbol A appears twice",
		`{"type":"enum","name":"E","symbols":["A"],"default":"B"}`:        "must be one of its symbols",
	} {
		_, err := avro.Parse(text)
		fails(t, err, want)
	}
}

func TestReferences(t *testing.T) {
	leaf := record("x.Leaf", `n "int","default":7`)
	left, right := record("y.Left", `leaf "x.Leaf"`), record("x.Right", `leaf "Leaf"`)
	text := record("Top", `l "y.Left"`, `r "x.Right"`)
	schema := parse(t, text, leaf, left, leaf, right)
	equal(t, schema.Compact(), text)
	datum := encode(t, schema, avro.Plain, `{"l":{"leaf":{}},"r":{"leaf":{"n":1}}}`)

	file, err := avro.OpenFile(avro.AppendFile(nil, schema))
	if err != nil {
		t.Fatal(err)
	}
	alone := parse(t, string(file.Schema))
	equal(t, alone.Fingerprint(), schema.Fingerprint())
	equal(t, mustDecode(t, alone, nil, avro.Plain, datum), `{"l":{"leaf":{"n":7}},"r":{"leaf":{"n":1}}}`)

	_, err = avro.Parse(text, left, leaf, right)
	fails(t, err, `in a referenced schema: field leaf: the type "x.Leaf" is unknown`)
	_, err = avro.Parse(`"x.Leaf"`, leaf, record("x.Leaf"))
	fails(t, err, "defined twice")
	_, err = avro.Parse(record("x.A", `b "B"`), record("A"), record("x.B", `a "A"`, `again "A"`))
	fails(t, err, "x.A is defined twice")
}

func TestSchemasPastALimit(t *testing.T) {
	half := `{"type":"int","doc":"` + strings.Repeat("x", avro.MaxSchemaSize/2) + `"}`
	if _, err := avro.Parse(half, half); !errors.Is(err, avro.ErrSchemaTooLarge) {
		t.Errorf("got %v", err)
	}
	_, err := avro.Parse(strings.Repeat(`{"type":"array","items":`, 1001) + `"int"` + strings.Repeat("}", 1001))
	fails(t, err, "nested more than 1000 deep")

	chain := []string{record("R0")}
	for i := range 400 {
		chain = append(chain, record(fmt.Sprint("R", i+1), fmt.Sprintf(`a "R%d"`, i)))
	}
	_, err = avro.Parse(`"R400"`, chain...)
	fails(t, err, "with its references, is nested more than 1000 deep")

	for leaf, want := range map[string]string{
		`a "string","default":"` + strings.Repeat("x", 1000) + `"`: "defaults are over the limit",
		`a "null","default":null`:                                  "more values than its size allows",
	} {
		doubling := record("R0", leaf)
		for i := range 60 {
			doubling = record(fmt.Sprint("R", i+1), "a "+doubling+`,"default":{}`, fmt.Sprintf(`b "R%d","default":{}`, i))
		}
		_, err = avro.Parse(doubling)
		fails(t, err, want)
	}

	// Either branch fits each level of the default, until the last.
	twins := record("A", `n ["null","A",`+record("B", `n ["null","A","B"]`)+`],"default":`+strings.Repeat(`{"n":`, 60)+"1"+strings.Repeat("}", 60))
	_, err = avro.Parse(twins)
	fails(t, err, "but found a number")
}

func FuzzParse(f *testing.F) {
	for seed := range uint64(10) {
		f.Add(newSample(seed).Reader)
	}
	f.Fuzz(func(t *testing.T, text string) {
		schema, err := avro.Parse(text)
		if err != nil {
			return
		}
		again := parse(t, schema.Compact())
		equal(t, again.Compact(), schema.Compact())
		equal(t, again.Fingerprint(), schema.Fingerprint())
		equal(t, parse(t, schema.Normalized()).Normalized(), schema.Normalized())
		equal(t, avro.CheckCompatibility(schema, again), nil)
	})
}

// A stream that goes back and forth among versions must find them all in its cache.
func TestAParsedSchemaHoldsNoTreeOfItsJSON(t *testing.T) {
	var fields []string
	for i := range 1000 {
		fields = append(fields, fmt.Sprintf(`field%d ["null","string"],"doc":"what the field holds","default":null`, i))
	}
	for _, text := range []string{record("Wide", fields...), `{"type":"int","codes":[0` + strings.Repeat(",0", 10000) + `]}`} {
		if size := parse(t, text).Size(); size < len(text) || size > 20*len(text) {
			t.Errorf("%d bytes of text count as %d", len(text), size)
		}
	}
}
