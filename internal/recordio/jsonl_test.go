package recordio_test

import (
	"bytes"
	"encoding/json"
	"io"
	"strings"
	"testing"
	"time"
	"unicode"

	"github.com/google/go-cmp/cmp"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/recordio"
)

// FuzzJSONLinesAreLossless also checks that another reader takes them for JSON.
func FuzzJSONLinesAreLossless(f *testing.F) {
	for i, text := range []string{"", "null", "a\"\\\r\n\x00", "\xff", "\xed\xa0\x80", "\ufeff\ufffd\u2028é", "\x7f\u009b\x1b"} {
		for nils := range uint8(8) {
			f.Add(text, text, text, nils, []int64{0, -1, 1710321302120, 1 << 62, -1 << 63}[(i+int(nils))%5])
		}
	}
	f.Fuzz(func(t *testing.T, key, value, header string, nils uint8, millis int64) {
		orNil := func(text string, bit uint8) []byte {
			if nils&bit != 0 {
				return nil
			}
			return []byte(text)
		}
		want := client.Record{Key: orNil(key, 1), Value: orNil(value, 2), Time: time.UnixMilli(millis),
			Headers: []client.Header{{Key: header, Value: orNil(header, 4)}, {Key: header, Value: []byte(key)}}}
		if want.Time.IsZero() {
			t.Skip("no record has this time")
		}
		var parser recordio.JSONLineParser
		for _, terminal := range []bool{false, true} {
			line := show(t, recordio.JSONLines(), terminal, want)
			line = strings.TrimSuffix(line, "\n")
			if !json.Valid([]byte(line)) || strings.Contains(line, "\n") || terminal && strings.ContainsFunc(line, unicode.IsControl) {
				t.Fatalf("%q is not a line of JSON", line)
			}
			if size := 2*len(key) + len(value) + 3*len(header); len(line) > recordio.MaxJSONLine(size) {
				t.Fatalf("%d bytes took %d", size, len(line))
			}
			got, err := parser.Parse([]byte(line))
			if diff := cmp.Diff(want, got); err != nil || diff != "" {
				t.Fatalf("%s: %v %s", line, err, diff)
			}
		}
	})
}

func TestJSONLinesWrittenByHand(t *testing.T) {
	var parser recordio.JSONLineParser
	for line, want := range map[string]client.Record{
		"\ufeff {\"value\" : \"\"} ":                              {Value: []byte{}},
		`{"k\u0065y":7,"value":{"b": 1.0,"b":[]},"headers":null}`: {Key: []byte("7"), Value: []byte(`{"b": 1.0,"b":[]}`)},
		`{"value":null,"key_base64":"\/w==","time":null}`:         {Key: []byte{0xff}},
		`{"value":null,"time":"1970-01-01T01:00:01+01:00"}`:       {Time: time.UnixMilli(1000)},
	} {
		got, err := parser.Parse([]byte(line))
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%s: %v %s", line, err, diff)
		}
	}
}

func TestFaultyJSONLines(t *testing.T) {
	var parser recordio.JSONLineParser
	for line, want := range map[string]string{
		`hello`:                               "not JSON (invalid character 'h'",
		`[1]`:                                 "not a JSON object",
		`{`:                                   "ends in the middle",
		`{"value":"a","headers":[`:            "ends in the middle",
		`{"value":"a",}`:                      "not JSON",
		`{"value":"a"}{"value":"b"}`:          "more follows",
		`{"value":"a"} x`:                     "more follows",
		`{"key":"k"}`:                         `no "value"`,
		`{"vaule":"a"}`:                       `unknown field "vaule"`,
		`{"value":"a","value_base64":"YQ=="}`: "gives the value twice",
		`{"value":"\ud800"}`:                  "surrogate",
		"{\"value\":\"\xff\"}":                "invalid UTF-8",
		"\xff\xfe{\x00":                       "UTF-16",
		`{"value_base64":"a"}`:                `"value_base64" is not base64`,
		`{"value":1,"key_base64":1}`:          `"key_base64" is not base64`,
		`{"value":1,"time":"noon"}`:           `"noon" is not a record's time`,
		`{"value":1,"time":1.5}`:              `1.5 is not a record's time`,
		`{"value":1,"time":"0001-01-01T00:00:00Z"}`:                               `is not a record's time`,
		`{"value":1,"headers":{"a":"b"}}`:                                         "must be a list",
		`{"value":1,"headers":[{"key":"a"}]}`:                                     `header 1: it needs a "key" and a "value"`,
		`{"value":1,"headers":[` + strings.Repeat(`{"key":"","value":""},`, 1025): "limit of 1024",
	} {
		if _, err := parser.Parse([]byte(line)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60s: got %v, want %q", line, err, want)
		}
	}
}

func TestBlankLinesCanGoUncounted(t *testing.T) {
	if got, err := recordio.CountLines(strings.NewReader("\ufeff\r\n{}\n \t\n\n {}"), false); got != 2 || err != nil {
		t.Errorf("got %d, %v", got, err)
	}
}

// roundTrip returns functions that write and parse a typical record.
func roundTrip(t testing.TB) (write, parse func()) {
	record := sampleRecord()
	record.Key, record.Headers = []byte{0xff, 1}, []client.Header{{Key: "source", Value: []byte("till")}}
	record.Value = bytes.Repeat([]byte(`{"name":"value"}`), 8)
	line := []byte(show(t, recordio.JSONLines(), false, *record))
	w := recordio.NewWriter(io.Discard, recordio.JSONLines(), "\n")
	var parser recordio.JSONLineParser
	return func() {
			if err := w.Write(record); err != nil {
				t.Fatal(err)
			}
		}, func() {
			if _, err := parser.Parse(line); err != nil {
				t.Fatal(err)
			}
		}
}

func TestJSONLinesDoNotAllocate(t *testing.T) {
	write, parse := roundTrip(t)
	if writing, parsing := testing.AllocsPerRun(1000, write), testing.AllocsPerRun(1000, parse); writing+parsing > 0 {
		t.Errorf("%v allocations to write, %v to parse", writing, parsing)
	}
}

func BenchmarkJSONLines(b *testing.B) {
	write, parse := roundTrip(b)
	for name, step := range map[string]func(){"write": write, "parse": parse} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				step()
			}
		})
	}
}
