package connector

import (
	"bytes"
	"errors"
	"io"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/recordio"
)

// A LineFormat says how a record is put on a line. The zero one is `lines`.
type LineFormat struct {
	// JSON is for `jsonl`, which holds all of a record. Otherwise a line is a value.
	JSON bool
}

// ErrLineBreak is the reason to refuse a record that does not fit on a line.
var ErrLineBreak = errors.New("its value has a line break, and would pass for several records; use jsonl in place of lines")

// Write writes records up to the first that does not fit on a line, and returns how many.
func (f LineFormat) Write(out io.Writer, records []client.Record) (int, error) {
	layout := recordio.Raw()
	if f.JSON {
		layout = recordio.JSONLines()
	}
	lines, count := recordio.NewWriter(out, layout, "\n"), 0
	for ; count < len(records) && (f.JSON || bytes.IndexByte(records[count].Value, '\n') < 0); count++ {
		if err := lines.Write(&records[count]); err != nil {
			return 0, err
		}
	}
	return count, lines.Flush()
}
