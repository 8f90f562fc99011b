// Package recordio turns streams of bytes into records and records into text.
// Lines, templates and JSON lines take no allocation for each record.
package recordio

import (
	"bytes"
	"errors"
	"io"
	"slices"
)

// chunkSize is how much is read or written at once. It fits a core's cache.
const chunkSize = 128 << 10

// maxKeptSize keeps one long record from costing its memory for good.
const maxKeptSize = 2 << 20

// ErrTooLong means that a line or an input is over the limit that it was read with.
var ErrTooLong = errors.New("over the size limit")

// Lines splits a stream at each LF or CRLF. Unlike bufio.Scanner, it keeps a CR
// that ends the stream, and never passes off what came before a read error as a line.
type Lines struct {
	source io.Reader
	limit  int

	buffer   []byte
	start    int   // of the next line in buffer
	searched int   // buffer[start:searched] has no LF
	skipping bool  // the line at start is not wanted
	err      error // follows what is in buffer
}

// NewLines returns a reader of lines of up to limit bytes, not counting their ends.
func NewLines(source io.Reader, limit int) *Lines { return NewSizedLines(source, limit, -1) }

// NewSizedLines is NewLines, with less memory if the stream's size is small and not negative.
func NewSizedLines(source io.Reader, limit int, size int64) *Lines {
	if size < 0 || size >= chunkSize {
		size = chunkSize - 1
	}
	return &Lines{source: source, limit: limit, buffer: make([]byte, 0, size+1)}
}

// Next returns a line without its end, as soon as it is whole. The line is
// never nil, and is valid until the next call. After the last comes io.EOF.
// ErrTooLong comes without waiting for the line's end.
func (l *Lines) Next() ([]byte, error) {
	for {
		if n := bytes.IndexByte(l.buffer[l.searched:], '\n'); n >= 0 {
			end := l.searched + n
			if l.skipping {
				l.start, l.searched, l.skipping = end+1, end+1, false
				continue
			}
			return l.take(trimCR(l.buffer[l.start:end]), end+1)
		}
		if l.searched = len(l.buffer); l.skipping {
			l.start = l.searched
		}
		switch rest := l.buffer[l.start:]; {
		case len(trimCR(rest)) > l.limit:
			return nil, ErrTooLong
		case l.err == nil:
			l.fill()
		case errors.Is(l.err, io.EOF) && len(rest) > 0:
			return l.take(rest, len(l.buffer))
		default:
			return nil, l.err
		}
	}
}

// Skip has Next pass over the line that was too long, and returns its beginning.
func (l *Lines) Skip() []byte {
	l.skipping = true
	return l.buffer[l.start:][:l.limit]
}

func trimCR(line []byte) []byte {
	if n := len(line); n > 0 && line[n-1] == '\r' {
		return line[:n-1]
	}
	return line
}

func (l *Lines) take(line []byte, next int) ([]byte, error) {
	if len(line) > l.limit {
		return nil, ErrTooLong
	}
	l.start, l.searched = next, next
	return line, nil
}

// fill reads once more, after making room behind the unfinished line.
func (l *Lines) fill() {
	if l.start > 0 {
		rest := l.buffer[l.start:]
		if cap(l.buffer) > maxKeptSize {
			l.buffer = make([]byte, 0, len(rest)+chunkSize)
		}
		l.buffer = append(l.buffer[:0], rest...)
		l.start, l.searched = 0, len(l.buffer)
	}
	if len(l.buffer) == cap(l.buffer) {
		l.buffer = slices.Grow(l.buffer, len(l.buffer))
	}
	var n int
	n, l.err = l.source.Read(l.buffer[len(l.buffer):cap(l.buffer)])
	l.buffer = l.buffer[:len(l.buffer)+n]
}

// Rest returns the part of the stream that Next has not, and ends the use of l.
func (l *Lines) Rest() io.Reader {
	buffered := bytes.NewReader(l.buffer[l.start:])
	if errors.Is(l.err, io.EOF) {
		return buffered
	}
	return io.MultiReader(buffered, l.source)
}

// CountLines counts lines of any length, with or without those that are blank.
// With an error, it counts those begun before it.
func CountLines(source io.Reader, blankToo bool) (int, error) {
	counter := lineCounter{blankToo: blankToo}
	_, err := io.Copy(&counter, source)
	return counter.lines, err
}

type lineCounter struct {
	blankToo bool
	lines    int
	counted  bool // the line that has begun is among them
}

func (c *lineCounter) Write(p []byte) (int, error) {
	for piece := range bytes.Lines(p) {
		if !c.counted && (c.blankToo || !IsBlank(piece)) {
			c.lines, c.counted = c.lines+1, true
		}
		c.counted = c.counted && piece[len(piece)-1] != '\n'
	}
	return len(p), nil
}

// ReadWhole returns all of a stream, never as nil, or ErrTooLong as soon as it
// has passed limit bytes.
func ReadWhole(source io.Reader, limit int) ([]byte, error) {
	whole, err := io.ReadAll(io.LimitReader(source, int64(limit)+1))
	if len(whole) > limit {
		return nil, ErrTooLong
	}
	return whole, err
}
