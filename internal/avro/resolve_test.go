package avro_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/leatstream/leat/internal/avro"
)

func TestResolution(t *testing.T) {
	for _, c := range []struct{ writer, reader, in, want string }{
		{`"int"`, `"long"`, `7`, `7`},
		{`"int"`, `"float"`, `16777217`, `16777216`},
		{`"long"`, `"float"`, `1152921573326323713`, `1152921600000000000`},
		{`"float"`, `"double"`, `0.4`, `0.4000000059604645`},
		{`"string"`, `"bytes"`, `"é"`, `"\u00c3\u00a9"`},
		{`"bytes"`, `"string"`, `"\u00c3\u00a9"`, `"é"`},
		{`"int"`, `["double","int"]`, `7`, `{"int":7}`},
		{`"int"`, `["null","double","long"]`, `7`, `{"double":7}`},
		{`["int","long"]`, `"double"`, `{"long":7}`, `7`},
		{suit, `{"type":"enum","name":"x.Suit","symbols":["Z","A"],"default":"Z"}`, `"B"`, `"Z"`},
		{pair, `{"type":"fixed","name":"Two","size":2,"aliases":["Pair"]}`, `"ab"`, `"ab"`},
		{record("y.R"), "[" + record("x.R") + "," + record("y.R") + "]", `{}`, `{"y.R":{}}`},
		{record("R", `a "int"`, `b "int"`), record("R"), `{"a":1,"b":2}`, `{}`},
		{
			record("R", `a "int"`, `gone "string"`, `b "int"`, `old "int"`),
			record("R", `x ["int","null"],"default":9`, `new "int","aliases":["old"]`, `b "long"`, `y "bytes","default":"\u00ff"`, `a "int"`),
			`{"a":1,"gone":"","b":2,"old":3}`, `{"x":{"int":9},"new":3,"b":2,"y":"\u00ff","a":1}`,
		},
		{
			record("T", `a "int"`, "kids "+array(`"T"`), `b "int"`),
			record("T", `b "int"`, "kids "+array(`"T"`), `a "int"`, "more "+array(`"T"`)+`,"default":[{"b":0,"kids":[],"a":0,"more":[]}]`),
			`{"a":1,"kids":[{"a":2,"kids":[],"b":3}],"b":4}`,
			`{"b":4,"kids":[{"b":3,"kids":[],"a":2,"more":[{"b":0,"kids":[],"a":0,"more":[]}]}],"a":1,"more":[{"b":0,"kids":[],"a":0,"more":[]}]}`,
		},
	} {
		writer, reader := parse(t, c.writer), parse(t, c.reader)
		equal(t, avro.CheckCompatibility(writer, reader), nil)
		equal(t, mustDecode(t, writer, reader, avro.Tagged, encode(t, writer, avro.Tagged, c.in)), c.want)
	}
	_, err := decode(parse(t, `"bytes"`), parse(t, `"string"`), avro.Plain, []byte("\x02\xff"))
	fails(t, err, "not UTF-8")
}

func TestIncompatibleSchemas(t *testing.T) {
	millis := `{"type":"long","logicalType":"timestamp-millis"}`
	for _, c := range [][3]string{
		{record("R", "a "+array(record("S", `b "long"`))), record("R", "a "+array(record("S", `b "int"`))), "field a[].b: the writer's long cannot be read as int"},
		{record("R"), record("R", `age ["null","int"]`), "field age: the writer lacks this field, and the reader has no default"},
		{record("R"), record("S"), "needs the same name or an alias"},
		{record("R", `a "int"`, `b "int"`), record("R", `a "int","aliases":["b"]`), "field a: its alias b"},
		{record("R", `a "int"`), record("R", `b "int","aliases":["a"]`, `c "int","aliases":["a"]`), "field c: its alias a"},
		{`["null","int"]`, `"int"`, "the writer's null cannot be read as int"},
		{`["null","int"]`, `["null","string"]`, "the writer's int matches no branch"},
		{suit, strings.Replace(suit, `"B"`, `"C"`, 1), "lacks the writer's symbol B"},
		{pair, strings.Replace(pair, "2", "3", 1), "has 2 bytes, and the reader's 3"},
		{money, strings.Replace(money, "2", "3", 1), "decimal(4,2) cannot be read as decimal(4,3)"},
		{millis, strings.Replace(millis, "millis", "micros", 1), "milliseconds would be read as microseconds"},
	} {
		writer, reader := parse(t, c[0]), parse(t, c[1])
		fails(t, avro.CheckCompatibility(writer, reader), c[2])
		_, err := avro.NewDecoder(writer, reader, avro.Plain)
		fails(t, err, c[2])
	}
}

func TestCyclesThatPairEveryTypeWithEveryOther(t *testing.T) {
	cycle := func(length int) *avro.Schema {
		text := `"n0.R"`
		for i := length - 1; i >= 0; i-- {
			text = record(fmt.Sprintf("n%d.R", i), `next ["null",`+text+"]")
		}
		return parse(t, text)
	}
	fails(t, avro.CheckCompatibility(cycle(100), cycle(101)), "matching the two schemas takes more than")
}

func TestGoroutinesShareAnEncoderAndADecoder(t *testing.T) {
	writer := parse(t, record("R", `a "int"`, `b "string","default":"x"`))
	encoder := avro.NewEncoder(writer, avro.Plain)
	decoder, err := avro.NewDecoder(writer, parse(t, record("R", `b "string"`, `a "long"`)), avro.Plain)
	equal(t, err, nil)
	var group sync.WaitGroup
	for n := range 8 {
		group.Go(func() {
			for range 200 {
				datum, encodeErr := encoder.AppendDatum(nil, fmt.Appendf(nil, `{"a":%d}`, n))
				json, decodeErr := decoder.AppendJSON(nil, datum)
				equal(t, [3]any{string(json), encodeErr, decodeErr}, [3]any{fmt.Sprintf(`{"b":"x","a":%d}`, n), nil, nil})
			}
		})
	}
	group.Wait()
}
