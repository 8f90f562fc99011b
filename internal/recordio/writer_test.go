package recordio_test

import (
	"errors"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/recordio"
)

func newWriter(t *testing.T, out io.Writer, text string) *recordio.Writer {
	template, err := recordio.ParseTemplate(text)
	if err != nil {
		t.Fatal(err)
	}
	return recordio.NewWriter(out, template, "")
}

func sampleRecord() *client.Record {
	moment := time.Date(2024, 3, 13, 10, 15, 2, 120e6, time.FixedZone("", 3600))
	return &client.Record{Value: []byte("<\xff>"), Partition: 2, Offset: 700, Time: moment}
}

func TestTemplates(t *testing.T) {
	for text, want := range map[string]string{
		"":                             "",
		"{{value}}":                    "<\xff>",
		"{{{value}}}":                  "<\xff>",
		`{"v":{{ value }}}`:            "{\"v\":<\xff>}",
		"{{key}} {{time}}":             "null 2024-03-13T09:15:02.120Z",
		"{{partition}}/{{offset}} {x}": "2/700 {x}",
	} {
		var out strings.Builder
		w := newWriter(t, &out, text)
		if err := errors.Join(w.Write(sampleRecord()), w.Flush()); err != nil || out.String() != want {
			t.Errorf("%s: got %q, %v; want %q", text, &out, err, want)
		}
	}
	for _, text := range []string{"{{}}", "{{Value}}", "{{#if key}}"} {
		if _, err := recordio.ParseTemplate(text); err == nil || !strings.Contains(err.Error(), text) {
			t.Errorf("%s: got %v", text, err)
		}
	}
}

func TestWriterDoesNotAllocate(t *testing.T) {
	w, record := newWriter(t, io.Discard, "{{key}}{{value}}{{offset}}{{partition}}{{time}}"), sampleRecord()
	allocations := testing.AllocsPerRun(1, func() {
		for range 10_000 {
			if err := w.Write(record); err != nil {
				t.Fatal(err)
			}
		}
	})
	if allocations > 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func TestWriterRemembersAnError(t *testing.T) {
	r, pipe := io.Pipe()
	r.Close()
	w := newWriter(t, pipe, "{{value}}")
	if err := w.Write(sampleRecord()); err != nil {
		t.Fatal(err)
	}
	for _, err := range []error{w.Flush(), w.Write(sampleRecord()), w.Flush()} {
		if !errors.Is(err, io.ErrClosedPipe) {
			t.Errorf("got %v", err)
		}
	}
}

func TestAppendEscaped(t *testing.T) {
	for text, want := range map[string]string{
		"plain é 世 \ufffd\t\n": "plain é 世 \ufffd\t\n",
		"\x1b]0;title\a\r\x7f": `\x1b]0;title\x07\x0d\x7f`,
		"\u009b2J":             `\xc2\x9b2J`,
		"\xe4\xb8":             `\xe4\xb8`,
	} {
		if got := string(recordio.AppendEscaped(nil, []byte(text))); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}
