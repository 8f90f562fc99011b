package main

import "bytes"

func eachLine(lines []byte, each func(value []byte) error) error {
	_, err := (&lineWriter{each: each}).Write(lines)
	return err
}

// A lineWriter hands on each line that is written to it, without its line break.
type lineWriter struct {
	each  func(line []byte) error
	begun []byte
}

func (w *lineWriter) Write(p []byte) (int, error) {
	for rest := p; ; {
		end := bytes.IndexByte(rest, '\n')
		if end < 0 {
			w.begun = append(w.begun, rest...)
			return len(p), nil
		}
		line := rest[:end]
		if len(w.begun) > 0 {
			line = append(w.begun, line...)
			w.begun = line[:0]
		}
		if err := w.each(line); err != nil {
			return 0, err
		}
		rest = rest[end+1:]
	}
}
