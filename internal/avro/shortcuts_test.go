package avro_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/leatstream/leat/internal/avro"
)

// oddDatums are one byte over and over, but for the first and one other.
func oddDatums() (datums []string) {
	for _, filler := range []string{"a", "\x81"} {
		for _, first := range []byte{0, 1, 2, 4, 0x0c, 0x0e, 0x10, 0x12, 0x7e, 0x80, 0xff} {
			for _, size := range []int{7, 8, 9, 12, 64} {
				for at := range min(size, 11) {
					for _, other := range []byte{0x7f, 0xff} {
						datum := bytes.Repeat([]byte(filler), size)
						datum[at], datum[0] = other, first
						datums = append(datums, string(datum))
					}
				}
			}
		}
	}
	return datums
}

// Validation skims a record's simple fields, which decoding reads one by one.
// The error for bytes left over says where each took the value to end.
func TestValidationAndDecodingAgreeOnEveryKindOfField(t *testing.T) {
	datums := oddDatums()
	for _, simple := range []string{`"boolean"`, `"int"`, `"long"`, `"float"`, `"double"`, `"string"`, `"bytes"`, suit, pair} {
		union := `["null",` + simple + `]`
		for _, c := range []struct{ typ, branch string }{{simple, ""}, {union, ""}, {union, "\x02"}} {
			schema := parse(t, record("R", "a "+c.typ, `b "null"`))
			decoder, err := avro.NewDecoder(schema, nil, avro.Plain)
			equal(t, err, nil)
			for _, rest := range datums {
				datum := []byte(c.branch + rest)
				_, want := decoder.AppendJSON(nil, datum)
				if got := schema.Validate(datum); fmt.Sprint(got) != fmt.Sprint(want) {
					t.Fatalf("%s, %x: validation says %v, and decoding %v", c.typ, datum, got, want)
				}
			}
		}
	}
}

func TestDoublesWithFewDigitsHaveTheirShortestForm(t *testing.T) {
	schema, random := parse(t, `"double"`), rand.New(rand.NewPCG(1, 2))
	decoder, err := avro.NewDecoder(schema, nil, avro.Plain)
	equal(t, err, nil)
	for range 20000 {
		short := float64(1+random.Int64N(int64(math.Pow10(1+random.IntN(17))))) / math.Pow10(random.IntN(6))
		for _, f := range []float64{short, -short, math.Nextafter(short, 0)} {
			got, err := decoder.AppendJSON(nil, binary.LittleEndian.AppendUint64(nil, math.Float64bits(f)))
			if want := strconv.FormatFloat(f, 'f', -1, 64); string(got) != want || err != nil {
				t.Fatalf("got %s, %v; want %s", got, err, want)
			}
		}
	}
}
