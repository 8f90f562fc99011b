package recordio

import (
	"errors"
	"io"

	"github.com/leatstream/leat/client"
)

// ErrUnfit means that a layout cannot show a record, as JSON cannot one that is not JSON.
var ErrUnfit = errors.New("the record does not fit the layout")

// An unfitError is an ErrUnfit that says why.
type unfitError struct{ error }

func (unfitError) Unwrap() error { return ErrUnfit }

// A Layout turns records into text. It may keep state, and so serves one Writer.
type Layout interface {
	// appendRecord passes whatever came from the record through show.
	appendRecord(out []byte, record *client.Record, show showing) ([]byte, error)
}

// A showing says how bytes from records are to be written.
type showing struct{ escaped bool }

func (s showing) text(out, text []byte) []byte {
	if s.escaped {
		return AppendEscaped(out, text)
	}
	return append(out, text...)
}

// A Writer prints records in a layout. It buffers, and writes only whole records.
// After a failed write, every call returns that error.
type Writer struct {
	out       io.Writer
	layout    Layout
	delimiter string
	show      showing
	columns   int // zero for no limit
	buffer    []byte
	err       error
}

// NewWriter returns a writer that puts a delimiter after each record.
func NewWriter(out io.Writer, layout Layout, delimiter string) *Writer {
	return &Writer{out: out, layout: layout, delimiter: delimiter}
}

// EscapeControls keeps records from commanding a terminal, as AppendEscaped does.
// What is JSON gets JSON's own escapes.
func (w *Writer) EscapeControls() { w.show.escaped = true }

// Truncate cuts each record to one line of so many columns.
func (w *Writer) Truncate(columns int) { w.columns = columns }

// Write prints one record. After an ErrUnfit, nothing of it is printed and w can go on.
func (w *Writer) Write(record *client.Record) error {
	start := len(w.buffer)
	buffer, err := w.layout.appendRecord(w.buffer, record, w.show)
	if err != nil {
		return err
	}
	if w.buffer = buffer; w.columns > 0 {
		w.buffer = cutLine(buffer, start, w.columns)
	}
	w.buffer = append(w.buffer, w.delimiter...)
	if len(w.buffer) >= chunkSize {
		return w.Flush()
	}
	return w.err
}

// Flush writes out what is buffered.
func (w *Writer) Flush() error {
	if w.err == nil && len(w.buffer) > 0 {
		_, w.err = w.out.Write(w.buffer)
	}
	if w.buffer = w.buffer[:0]; cap(w.buffer) > maxKeptSize {
		w.buffer = nil
	}
	return w.err
}
