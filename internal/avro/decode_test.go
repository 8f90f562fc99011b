package avro_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/leatstream/leat/internal/avro"
)

func TestValuesGoBothWays(t *testing.T) {
	for _, c := range []struct{ schema, datum, json string }{
		{`"null"`, "", `null`},
		{`"boolean"`, "\x01", `true`},
		{`"int"`, "\x7f", `-64`},
		{`"long"`, long(math.MinInt64), longMin},
		{`"float"`, "\xcd\xcc\xcc\x3e", `0.4`},
		{`"float"`, "\x00\x00\x00\x80", `-0`},
		{`"float"`, "\xff\xff\x7f\x7f", `3.4028235e+38`},
		{`"float"`, "\x00\x00\xc0\x7f", `"NaN"`},
		{`"double"`, "\x00\x00\x00\x00\x00\x00\xf8\x7f", `"NaN"`},
		{`"double"`, "\x00\x00\x00\x00\x00\x00\xf0\xff", `"-Infinity"`},
		{`"double"`, "\x01\x00\x00\x00\x00\x00\x00\x00", `5e-324`},
		{`"string"`, "\x0a\"é\n<", `"\"é\n<"`},
		{`"bytes"`, "\x08\x00a\"\xff", `"\u0000a\"\u00ff"`},
		{money, "\x04\x04\xd2", `"\u0004\u00d2"`},
		{`{"type":"long","logicalType":"timestamp-nanos"}`, long(math.MaxInt64), `9223372036854775807`},
		{`{"type":"string","logicalType":"uuid"}`, "\x02x", `"x"`},
		{pair, "ab", `"ab"`},
		{suit, "\x02", `"B"`},
		{array(`"null"`), "\x04\x00", `[null,null]`},
		{mapOf(`"int"`), "\x04\x02z\x02\x02a\x04\x00", `{"z":1,"a":2}`},
		{record("R"), "", `{}`},
		{linked, "\x02\x00", `{"next":{"next":null}}`},
		{`["double","long"]`, "\x02" + long(1<<53+1), `9007199254740993`},
	} {
		schema := parse(t, c.schema)
		equal(t, schema.Validate([]byte(c.datum)), nil)
		equal(t, mustDecode(t, schema, nil, avro.Plain, []byte(c.datum)), c.json)
		equal(t, string(encode(t, schema, avro.Plain, c.json)), c.datum)
	}
}

func TestArraysInSeveralBlocks(t *testing.T) {
	datum := "\x02\x02" + long(-2) + "\x04\x04\x06" + "\x00"
	equal(t, mustDecode(t, parse(t, array(`"int"`)), nil, avro.Plain, []byte(datum)), `[1,2,3]`)
}

func TestBadDatums(t *testing.T) {
	doubling := record("R0")
	for i := range 60 {
		doubling = record(fmt.Sprint("R", i+1), "a "+doubling, fmt.Sprintf(`b "R%d"`, i))
	}
	order := record("Order", `id "int"`, "lines "+array(mapOf(record("Line", `price "double"`))))
	for _, c := range []struct{ schema, datum, want string }{
		{order, "\x02\x04\x00\x02\x02k123", `field lines[1]["k"].price, at byte 6 of the datum: the data ends too soon: a value needs 8 bytes, and has 3`},
		{`"int"`, "", "at byte 0 of the datum: the data ends too soon"},
		{`"int"`, "\x02\x02", "at byte 1 of the datum: the value ends here, with 1 of 2 bytes left over"},
		{`"int"`, long(1 << 31), "2147483648 is out of range for an int"},
		{`"long"`, strings.Repeat("\xff", 9) + "\x02", "more than 64 bits"},
		{`"boolean"`, "\x02", "must be 0 or 1"},
		{`"string"`, "\x02\xff", "not UTF-8"},
		{mapOf(`"null"`), "\x02\x02\xff\x00", "not UTF-8"},
		{`"string"`, long(1 << 62), "a value needs 4611686018427387904 bytes"},
		{`"bytes"`, long(-1), "negative"},
		{suit, "\x04", "enum Suit has nothing at position 2"},
		{`["null","int"]`, "\x01", "[null, int] has nothing at position -1"},
		{array(`"int"`), long(-1) + "\x04\x02\x00", "its size says byte 4"},
		{array(`"int"`), long(1 << 62), "more values than its size allows"},
		{array(`"null"`), long(math.MinInt64) + "\x00", "more values than its size allows"},
		{array(array(`"null"`)), long(100) + strings.Repeat(long(4000)+"\x00", 100) + "\x00", "item [2], at byte 8 of the datum: the data claims more values"},
		{doubling, "", "more values than its size allows"},
		{record("R", `r "R"`), "", "nested more than 1000 deep"},
		{linked, strings.Repeat("\x02", 1<<20), "field next.next.next.next.next.next….next.next.next.next.next.next, at byte 1000 of the datum: the value is nested more than 1000 deep"},
	} {
		schema := parse(t, c.schema)
		fails(t, schema.Validate([]byte(c.datum)), c.want)
		out, err := decode(schema, nil, avro.Plain, []byte(c.datum))
		fails(t, err, c.want)
		equal(t, out, "")
	}
}

func TestTheDeepestJSONCanBeEncodedAgain(t *testing.T) {
	schema := parse(t, linked)
	for unions, links := range map[avro.Unions]int{avro.Plain: 999, avro.Tagged: 499} {
		datum := strings.Repeat("\x02", links) + "\x00"
		equal(t, string(encode(t, schema, unions, mustDecode(t, schema, nil, unions, []byte(datum)))), datum)
		_, err := decode(schema, nil, unions, []byte("\x02"+datum))
		fails(t, err, "nested more than 1000 deep")
	}
}

func TestDefaultsCannotMultiplyTheJSONWithoutEnd(t *testing.T) {
	reader := parse(t, array(record("R", `a "string","default":"`+strings.Repeat("x", 1<<19)+`"`)))
	_, err := decode(parse(t, array(record("R"))), reader, avro.Plain, []byte(long(4000)+"\x00"))
	fails(t, err, "the JSON is over the limit of 67108864 bytes")
}

func TestValidationAllocatesNothing(t *testing.T) {
	for seed := range uint64(20) {
		s := newSample(seed)
		schema := parse(t, s.Writer)
		datum := encode(t, schema, avro.Tagged, s.Value)
		equal(t, testing.AllocsPerRun(10, func() { equal(t, schema.Validate(datum) == nil, true) }), 0)
	}
}

func FuzzDecode(f *testing.F) {
	for seed := range uint64(20) {
		s := newSample(seed)
		f.Add(seed, encode(f, parse(f, s.Writer), avro.Tagged, s.Value))
	}
	f.Fuzz(func(t *testing.T, seed uint64, datum []byte) {
		s := newSample(seed % 256)
		writer, reader := parse(t, s.Writer), parse(t, s.Reader)
		json, err := decode(writer, nil, avro.Plain, datum)
		equal(t, fmt.Sprint(writer.Validate(datum)), fmt.Sprint(err))
		if err != nil {
			return
		}
		encode(t, writer, avro.Plain, json)
		if json, err := decode(writer, reader, avro.Tagged, datum); err == nil {
			encode(t, reader, avro.Tagged, json)
		}
	})
}
