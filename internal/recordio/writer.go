package recordio

import (
	"io"

	"github.com/leatstream/leat/client"
)

// A Writer prints records through a template. It buffers, and writes only whole
// records. After an error, every call returns that error.
type Writer struct {
	out         io.Writer
	template    Template
	appendBytes func(out, bytes []byte) []byte
	buffer      []byte
	err         error
}

// NewWriter returns a writer that copies keys and values byte for byte.
func NewWriter(out io.Writer, template Template) *Writer {
	return &Writer{out: out, template: template, appendBytes: func(out, bytes []byte) []byte { return append(out, bytes...) }}
}

// EscapeControls has keys and values written as by AppendEscaped.
func (w *Writer) EscapeControls() { w.appendBytes = AppendEscaped }

// Write prints one record.
func (w *Writer) Write(record *client.Record) error {
	w.buffer = w.template.appendRecord(w.buffer, record, w.appendBytes)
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
	w.buffer = w.buffer[:0]
	return w.err
}
