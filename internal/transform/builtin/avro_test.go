package builtin_test

import (
	"strings"
	"testing"

	"github.com/leatstream/leat/internal/avro"
)

const (
	pet      = `{"type":"record","name":"Pet","fields":[{"name":"age","type":"int"},{"name":"toy","type":["null","string"]}]}`
	olderPet = `{"type":"record","name":"Pet","fields":[{"name":"years","aliases":["age"],"type":"double"},{"name":"legs","type":"int","default":4}]}`
	petDatum = "\x06\x02\x08ball"
	petJSON  = `{"age":3,"toy":"ball"}`
)

func parseSchema(t *testing.T, text string) *avro.Schema {
	t.Helper()
	schema, err := avro.Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return schema
}

func TestAvroGoesThereAndBackInEachFraming(t *testing.T) {
	for framing, start := range map[string]string{"bare": petDatum, "single-object": "\xc3\x01", "container": "Obj\x01"} {
		for unions, json := range map[string]string{"plain": petJSON, "tagged": `{"age":3,"toy":{"string":"ball"}}`} {
			p := params{"writer-schema": "\ufeff\r\n" + pet, "framing": framing, "unions": unions}
			encoded := run(t, "avro-encode", p, json, json)
			if len(encoded) != 2 || encoded[0] != encoded[1] || !strings.HasPrefix(encoded[0], start) {
				t.Fatalf("%v gives %q", p, encoded)
			}
			if framing == "container" {
				delete(p, "writer-schema")
			}
			expect(t, run(t, "avro-decode", p, encoded...), json, json)
		}
	}
}

func TestAvroRejectsABadRecordAndGoesOn(t *testing.T) {
	expect(t, run(t, "avro-decode", params{"writer-schema": pet}, petDatum+"x", petDatum[:4], petDatum), "! left over", "! toy", petJSON)
	expect(t, run(t, "avro-encode", params{"writer-schema": pet, "framing": "bare"}, `{"age":"old"}`, `{"age":1,"hat":1}`, petJSON), "! age", "! hat", petDatum)
	expect(t, run(t, "avro-decode", params{"writer-schema": pet, "framing": "confluent"}, petDatum, "\x00\x00\x00\x00\x09"+petDatum), "! check the framing", petJSON)
	other := string(avro.AppendSingleObject(nil, parseSchema(t, olderPet).Fingerprint()))
	expect(t, run(t, "avro-decode", params{"writer-schema": pet, "framing": "single-object"}, other+petDatum), "! not the writer-schema")
}

func TestAvroContainersBecomeARecordForEachDatumOrNone(t *testing.T) {
	file := func(schema string, datums ...[]byte) string {
		return string(avro.AppendFile(nil, parseSchema(t, schema), datums...))
	}
	two := file(pet, []byte(petDatum), []byte("\x02\x00"))
	expect(t, run(t, "avro-decode", params{"framing": "container", "reader-schema": olderPet},
		two, file(pet), two[:len(two)-1], file(pet, []byte(petDatum), []byte("\x02\x09")), file(`"int"`, []byte{2}), petDatum),
		`{"years":3,"legs":4}`, `{"years":1,"legs":4}`, "! ", "! toy", "! cannot read the file's schema", "! container")
}

func TestAWritersBadDefaultMattersOnlyWhereDefaultsAreUsed(t *testing.T) {
	const careless = `{"type":"record","name":"R","fields":[{"name":"a","type":"string","default":null}]}`
	schema, err := avro.ParseWritten(careless)
	if err != nil {
		t.Fatal(err)
	}
	expect(t, run(t, "avro-decode", params{"framing": "container"}, string(avro.AppendFile(nil, schema, []byte("\x02x")))), `{"a":"x"}`)
	expect(t, run(t, "avro-decode", params{"writer-schema": careless}, "\x02x"), `{"a":"x"}`)
	expectRefusal(t, "avro-decode", params{"framing": "container", "reader-schema": careless}, "default of field a")
	expectRefusal(t, "avro-encode", params{"framing": "bare", "writer-schema": careless}, "default of field a")
}

func TestSmallDatumsWithLargeDefaultsAllGetThrough(t *testing.T) {
	long := strings.Repeat("x", 300<<10)
	reader := `{"type":"record","name":"Pet","fields":[{"name":"a","type":"string","default":"` + long + `"}]}`
	want := `{"a":"` + long + `"}`
	expect(t, run(t, "avro-decode", params{"writer-schema": pet, "reader-schema": reader}, petDatum, petDatum, petDatum), want, want, want)
}

func TestAvroRefusesParametersThatCannotWork(t *testing.T) {
	for words, p := range map[string]params{
		`bad parameter "framing"`:       {"framing": "ocf"},
		`bad parameter "unions"`:        {"unions": "both"},
		`bad parameter "writer-schema"`: {"writer-schema": `{"type":"record"}`},
		`bad parameter "reader-schema"`: {"writer-schema": pet, "reader-schema": ""},
		"cannot read the writer-schema": {"writer-schema": pet, "reader-schema": `"int"`},
		"give a writer-schema":          {"framing": "bare"},
		"holds its writer's schema":     {"framing": "container", "writer-schema": pet},
		"no cluster to ask":             {},
		"not JSON":                      {"writer-schema": "// pets\n" + pet},
		"give its contents":             {"writer-schema": "pet.avsc"},
		"--schema-registry":             {"registry": "http://registry.invalid"},
		"unions and registry":           {"schema": pet},
	} {
		expectRefusal(t, "avro-decode", p, words)
	}
	expectRefusal(t, "avro-encode", nil, `"writer-schema" is missing`)
	expectRefusal(t, "avro-encode", params{"writer-schema": pet}, "needs a schema's ID")
}
