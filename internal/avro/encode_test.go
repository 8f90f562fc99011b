package avro_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/leatstream/leat/internal/avro"
)

func TestWhatPlainJSONBecomes(t *testing.T) {
	fixedMoney := `{"type":"fixed","name":"M","size":3,"logicalType":"decimal","precision":6,"scale":1}`
	person := record("x.P", `a "int"`, `b ["int","null"]`, "c "+mapOf(`["null","int"]`)+`,"default":{"z":1,"a":null}`)
	for _, c := range []struct{ schema, plain, tagged string }{
		{`"int"`, "\ufeff 1.20e2\r\n", `120`},
		{`"long"`, longMin + ".0", longMin},
		{`"bytes"`, `"é"`, `"\u00e9"`},
		{money, `12.34`, `"\u0004\u00d2"`},
		{money, `1.28`, `"\u0000\u0080"`},
		{money, `-1.280`, `"\u0080"`},
		{money, `0`, `"\u0000"`},
		{fixedMoney, `-0.1`, `"\u00ff\u00ff\u00ff"`},
		{person, `{"a":1}`, `{"a":1,"b":null,"c":{"z":{"int":1},"a":null}}`},
		{person, `{"c":{},"b":2,"a":1}`, `{"a":1,"b":{"int":2},"c":{}}`},
		{`["long","int"]`, `7`, `{"long":7}`},
		{`["int","long"]`, `2147483648`, `{"long":2147483648}`},
		{`["int","float","double"]`, `0.1`, `{"float":0.1}`},
		{`["float","double"]`, `0.123456789`, `{"double":0.123456789}`},
		{`["float","double"]`, `0.12345678901234567890`, `{"double":0.12345678901234568}`},
		{`["float","int"]`, `0.123456789`, `{"float":0.12345679}`},
		{`["double",` + suit + "," + pair + `,"string"]`, `"B"`, `{"Suit":"B"}`},
		{`["double",` + suit + "," + pair + `,"string"]`, `"BB"`, `{"Pair":"BB"}`},
		{`["double",` + suit + "," + pair + `,"string"]`, `"B€"`, `{"string":"B€"}`},
		{"[" + person + "," + mapOf(`"int"`) + "]", `{"a":1,"d":2}`, `{"map":{"a":1,"d":2}}`},
		{"[" + person + "," + record("Gone", `a "int"`) + "]", `{"a":1}`, `{"Gone":{"a":1}}`},
		{"[" + person + "," + mapOf(`"int"`) + "]", `{"a":1}`, `{"map":{"a":1}}`},
		{"[" + person + "," + mapOf(`"null"`) + "]", `{"a":1,"c":{}}`, `{"x.P":{"a":1,"b":null,"c":{}}}`},
		{`["string",` + mapOf(`"string"`) + "]", `{"string":"x"}`, `{"map":{"string":"x"}}`},
	} {
		schema := parse(t, c.schema)
		datum := encode(t, schema, avro.Plain, c.plain)
		equal(t, mustDecode(t, schema, nil, avro.Tagged, datum), c.tagged)
		equal(t, string(encode(t, schema, avro.Tagged, c.tagged)), string(datum))
	}
}

func TestJSONThatDoesNotFit(t *testing.T) {
	r := record("R", `a "int"`)
	for _, c := range []struct {
		unions             avro.Unions
		schema, json, want string
	}{
		{avro.Plain, `"int"`, `1 2`, "not JSON"},
		{avro.Plain, `"string"`, "\"\xff\"", "expected UTF-8"},
		{avro.Plain, `"int"`, `"1"`, "expected int, but found a string"},
		{avro.Plain, `"int"`, `1.5`, "1.5 is not a whole number of 32 bits"},
		{avro.Plain, `"long"`, `9223372036854775808`, "not a whole number of 64 bits"},
		{avro.Plain, `"long"`, `1e99999999999999999999`, "not a whole number"},
		{avro.Plain, `"double"`, `null`, "expected double, but found null"},
		{avro.Plain, `"double"`, `"1.5"`, "expected double, but found a string"},
		{avro.Plain, `"float"`, `1e60`, "1e60 is out of range for a float"},
		{avro.Plain, `"float"`, `1e-60`, "out of range"},
		{avro.Plain, `"string"`, `"\ud800"`, "half of a surrogate pair"},
		{avro.Plain, mapOf(`"int"`), `{"\ud800":1}`, "half of a surrogate pair"},
		{avro.Plain, `"bytes"`, `"€"`, "not U+20AC"},
		{avro.Plain, pair, `"abc"`, "2 characters"},
		{avro.Plain, suit, `"C"`, `enum Suit has no symbol "C"`},
		{avro.Plain, money, `1.234`, "does not fit a decimal of 4 digits, 2 of them after the point"},
		{avro.Plain, money, `100`, "does not fit"},
		{avro.Plain, r, `{}`, "field a: it is missing, and has no default"},
		{avro.Plain, r, `{"A":1}`, `record R has no field "A"`},
		{avro.Plain, `["null","int"]`, `true`, "expected [null, int], but found a boolean"},
		{avro.Plain, `["int","long"]`, `0.5`, "fits no branch of [int, long]"},
		{avro.Plain, array("[" + record("S") + "," + r + "]"), `[{},{"a":[]}]`, "item [1].a: expected int, but found an array"},
		{avro.Plain, array(`"null"`), "[" + strings.Repeat("null,", 5000) + "null]", "could not be read back"},
		{avro.Tagged, `["null","int"]`, `1`, "expected an object whose one key is a branch of [null, int]"},
		{avro.Tagged, `["null","int"]`, `{"long":1}`, `has no branch "long"`},
	} {
		out, err := avro.NewEncoder(parse(t, c.schema), c.unions).AppendDatum([]byte("kept"), []byte(c.json))
		fails(t, err, c.want)
		equal(t, string(out), "kept")
	}
}

func TestUnionsThatBacktrack(t *testing.T) {
	// Only the last field tells the branches apart, so each level is first tried as the wrong one.
	schema := parse(t, record("A", `n ["null","A",`+record("B", `n ["null","A","B"]`, `k "string"`)+`]`, `k "int"`))
	nested := func(depth int, leaf string) string {
		return strings.Repeat(`{"n":`, depth+1) + leaf + strings.Repeat(`,"k":""}`, depth) + `,"k":1}`
	}
	for _, depth := range []int{1, 2, 3, 100, 900} {
		equal(t, mustDecode(t, schema, nil, avro.Plain, encode(t, schema, avro.Plain, nested(depth, "null"))), nested(depth, "null"))
	}
	_, err := avro.NewEncoder(schema, avro.Plain).AppendDatum(nil, []byte(nested(900, "1")))
	fails(t, err, "but found a number")
}

func TestUnionsThatBacktrackOverMoreObjectsThanAreRemembered(t *testing.T) {
	schema := parse(t, record("A", "n "+array(`["A",`+record("B", "n "+array(`["A","B"]`), `k "string"`)+`]`), `k "int"`))
	json := `{"n":[{"n":[` + strings.Repeat(`{"n":[{"n":[],"k":""}],"k":""},{"n":[],"k":2},`, 22_000) + `{"n":[],"k":3}],"k":""}],"k":1}`
	equal(t, mustDecode(t, schema, nil, avro.Plain, encode(t, schema, avro.Plain, json)), json)
}

func TestTrialsOfBranchesAreBoundedWithOrWithoutDefaults(t *testing.T) {
	var enums []string
	for i := range 5000 {
		enums = append(enums, fmt.Sprintf(`{"type":"enum","name":"E%d","symbols":["S%[1]d"]}`, i))
	}
	padding := array(record("P", `a "string","default":"`+strings.Repeat("x", 1<<19)+`"`))
	schema := parse(t, record("R", "p "+padding, "e "+array("["+strings.Join(enums, ",")+"]")))
	for _, json := range []string{
		`{"p":[],"e":[` + strings.Repeat(`"S4999",`, 20) + `"S0"]}`,
		`{"p":[` + strings.Repeat("{},", 20) + `{}],"e":[` + strings.Repeat(`"S4999",`, 2000) + `"S0"]}`,
	} {
		_, err := avro.NewEncoder(schema, avro.Plain).AppendDatum(nil, []byte(json))
		fails(t, err, "name each union's branch with tagged unions")
	}
}

func TestDefaultsCannotMultiplyTheDatumWithoutEnd(t *testing.T) {
	schema := parse(t, array(record("R", `a "string","default":"`+strings.Repeat("x", 1<<19)+`"`)))
	_, err := avro.NewEncoder(schema, avro.Plain).AppendDatum(nil, []byte("["+strings.Repeat("{},", 4000)+"{}]"))
	fails(t, err, "the datum is over the limit of 67108864 bytes")
}

func FuzzEncode(f *testing.F) {
	for seed := range uint64(20) {
		s := newSample(seed)
		schema := parse(f, s.Writer)
		f.Add(seed, mustDecode(f, schema, nil, avro.Plain, encode(f, schema, avro.Tagged, s.Value)))
	}
	f.Fuzz(func(t *testing.T, seed uint64, json string) {
		schema := parse(t, newSample(seed%256).Writer)
		datum, err := avro.NewEncoder(schema, avro.Plain).AppendDatum(nil, []byte(json))
		if err != nil {
			equal(t, strings.Contains(err.Error(), "read back"), false)
			return
		}
		equal(t, string(encode(t, schema, avro.Tagged, mustDecode(t, schema, nil, avro.Tagged, datum))), string(datum))
	})
}
