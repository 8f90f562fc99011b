//go:build cgo

package wasm

import (
	"bytes"
	"fmt"
	"strings"
	"unicode"
)

const (
	maxLineBytes = 4 << 10
	// maxPrintedBytes bounds the lines of one call, each with its overhead.
	maxPrintedBytes   = 1 << 20
	lineOverheadBytes = 32
)

// printer turns what a guest prints into lines for a Setup.Log. They wait for the
// end of the call, so that a slow log does not use up the guest's time, and so that
// a batch that is undone takes its lines with it.
type printer struct {
	log func(line string) // nil if nobody listens

	unfinished [2][]byte // on standard output and standard error
	lines      []string
	bytes      int
	dropped    int
}

func (p *printer) write(fd int32, text []byte) {
	if p.log == nil {
		return
	}
	line := &p.unfinished[fd-stdout]
	for len(text) > 0 {
		if p.bytes >= maxPrintedBytes {
			p.dropped += bytes.Count(text, []byte{'\n'})
			return
		}
		part, rest, ended := bytes.Cut(text, []byte{'\n'})
		// One byte too many shows that the line was cut.
		*line = append(*line, part[:min(len(part), maxLineBytes+1-len(*line))]...)
		if text = rest; ended {
			p.finish(line)
		}
	}
}

func (p *printer) finish(line *[]byte) {
	if text := printable(*line); text != "" {
		p.lines = append(p.lines, text)
	}
	p.bytes += len(*line) + lineOverheadBytes
	*line = (*line)[:0]
}

// flush logs the lines, even unfinished ones: the guest may never be called again.
func (p *printer) flush() {
	for i := range p.unfinished {
		p.finish(&p.unfinished[i])
	}
	for _, line := range p.lines {
		p.log(line)
	}
	if p.dropped > 0 {
		p.log(fmt.Sprintf("(%d more lines were dropped)", p.dropped))
	}
	p.discard()
}

func (p *printer) discard() { *p = printer{log: p.log} }

// printable returns a line as valid UTF-8, with spaces for control characters.
func printable(line []byte) string {
	text := string(line)
	if len(text) > maxLineBytes {
		text = strings.ToValidUTF8(text[:maxLineBytes], "") + "…"
	}
	return strings.TrimRight(strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text), " ")
}
