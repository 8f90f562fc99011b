package http

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
)

// split calls each with the pieces between delimiters, and with a tail if the stream ends
// cleanly. Of a piece over the limit it gives only a start, which is over the limit too.
func split(from io.Reader, delimiter []byte, limit int, each func(piece []byte) error) error {
	var searched int // is how much of the coming piece starts no delimiter
	var goesOn bool  // is set if the last token was not the end of its piece
	scanner := bufio.NewScanner(from)
	scanner.Buffer(make([]byte, readBytes), limit+len(delimiter)+1)
	scanner.Split(func(data []byte, ended bool) (advance int, token []byte, err error) {
		if at := bytes.Index(data[searched:], delimiter); at >= 0 {
			at, searched, goesOn = searched+at, 0, false
			return at + len(delimiter), data[:at], nil
		}
		searched = max(len(data)-len(delimiter)+1, 0)
		switch {
		case searched > limit:
			advance, searched, goesOn = searched, 0, true
		case ended && len(data) > 0 && scanner.Err() == nil:
			advance, searched = len(data), 0
		default:
			return 0, nil, nil
		}
		return advance, data[:advance], nil
	})
	for skip := false; scanner.Scan(); skip = goesOn {
		if skip {
			continue
		}
		if err := each(scanner.Bytes()); err != nil {
			return err
		}
	}
	if err := scanner.Err(); err != nil {
		return fmt.Errorf("its stream broke off: %w", err)
	}
	return nil
}
