package recordio_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/recordio"
)

func show(t testing.TB, layout recordio.Layout, terminal bool, records ...client.Record) string {
	t.Helper()
	var out strings.Builder
	w := recordio.NewWriter(&out, layout, "\n")
	if terminal {
		w.EscapeControls()
	}
	for _, record := range records {
		if err := errors.Join(w.Write(&record), w.Flush()); err != nil {
			t.Fatal(err)
		}
	}
	return out.String()
}

func values(texts ...string) (records []client.Record) {
	for _, text := range texts {
		records = append(records, client.Record{Value: []byte(text)})
	}
	return records
}

func TestLayouts(t *testing.T) {
	dump := "00000000  61 00                                             |a.|\n" + strings.Repeat("-", 78) + "\n"
	for name, c := range map[string]struct {
		layout  recordio.Layout
		records []client.Record
		want    string
	}{
		"raw":     {recordio.WithKey(recordio.Raw()), values("a\x00\xff"), "[null] a\x00\xff\n"},
		"binary":  {recordio.Binary(), values("a\x00"), dump},
		"dynamic": {recordio.Dynamic(), values("\xff", "a\x00"), "\xff\n" + dump},
		"text":    {recordio.Text(), values("\xff", "a\x00"), "\xff\nbinary: (2 bytes)\n"},
		"escaped": {recordio.EscapedText(), values("a\x00\xff"), `a\x00\xff` + "\n"},
		"json": {recordio.JSON(), append(values(`{"b":12345678901234567890.0,"a":["\u00e9<"]}`), client.Record{}),
			"{\n  \"a\": [\n    \"\\u00e9<\"\n  ],\n  \"b\": 12345678901234567890.0\n}\nnull\n"},
		"table": {recordio.Table(), values(`{"name":"世界","id":1}`, `{"id":100,"name":"a\nb"}`, `{"name":""}`, `{"tags":[1, 2]}`),
			"id  name\n1   世界\n100  \"a\\nb\"\n     \"\"\n\ntags\n[1,2]\n"},
	} {
		if got := show(t, c.layout, false, c.records...); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestNoLayoutLetsARecordCommandATerminal(t *testing.T) {
	const controls = "\x7f\u009b"
	template, err := recordio.ParseTemplate("{{key}}{{value}}")
	if err != nil {
		t.Fatal(err)
	}
	record := client.Record{
		Key:     []byte("\x1b\x9b"),
		Value:   []byte("{\r\"" + controls + `":"` + controls + `\u001b"}`),
		Headers: []client.Header{{Key: "\x1b" + controls, Value: []byte("\x9b")}},
	}
	for _, layout := range []recordio.Layout{template, recordio.Raw(), recordio.Binary(), recordio.Dynamic(), recordio.Text(),
		recordio.EscapedText(), recordio.JSON(), recordio.Table(), recordio.JSONLines()} {
		got := show(t, recordio.WithKey(layout), true, record)
		if strings.ContainsFunc(got, func(r rune) bool { return r != '\n' && (r < ' ' || r > '~') }) {
			t.Errorf("%T printed %q", layout, got)
		}
	}
}

func TestARecordThatDoesNotFitLeavesNoTrace(t *testing.T) {
	for _, layout := range []recordio.Layout{recordio.JSON(), recordio.Table()} {
		var out strings.Builder
		w := recordio.NewWriter(&out, recordio.WithKey(layout), "\n")
		for _, record := range values("", "plain", `{"a":1} x`, "\"\xff\"") {
			if err := w.Write(&record); !errors.Is(err, recordio.ErrUnfit) {
				t.Errorf("%q: got %v", record.Value, err)
			}
		}
		if err := w.Flush(); err != nil || out.Len() > 0 {
			t.Errorf("got %q, %v", &out, err)
		}
	}
}

func TestTruncate(t *testing.T) {
	for value, want := range map[string]string{
		"": "", "12345": "12345", "123456": "1234…", "a\nb": "a…", "世界世": "世界…", "a世界世": "a世…", "a\tb": "a…", "\x00\x00": `\x00…`,
	} {
		var out strings.Builder
		w := recordio.NewWriter(&out, recordio.Raw(), "")
		w.EscapeControls()
		w.Truncate(5)
		if err := errors.Join(w.Write(&values(value)[0]), w.Flush()); err != nil || out.String() != want {
			t.Errorf("%q: got %q, %v; want %q", value, &out, err, want)
		}
	}
}
