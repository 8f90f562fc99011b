package http

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"
)

// inReads gives text in reads of a size, and then the error.
func inReads(text string, size uint8, end error) io.Reader {
	var parts []io.Reader
	for part := range slices.Chunk([]byte(text), int(size)+1) {
		parts = append(parts, bytes.NewReader(part))
	}
	return io.MultiReader(append(parts, iotest.ErrReader(end))...)
}

// clip leaves of a text over the limit just enough to show that.
func clip(text string, limit uint8) string { return text[:min(len(text), int(limit)+1)] }

func FuzzSplit(f *testing.F) {
	f.Add("a||||long piece|||b", "||", uint8(3), uint8(0), true)
	f.Add("a\n\nlong piece\ncut", "\n", uint8(4), uint8(2), false)
	f.Add("abcdaab", "aab", uint8(3), uint8(0), true)
	f.Fuzz(func(t *testing.T, text, delimiter string, limit, size uint8, clean bool) {
		if delimiter == "" {
			return
		}
		end, want := io.ErrUnexpectedEOF, strings.Split(text, delimiter)
		if clean {
			end = io.EOF
		}
		// Of a tail that is cut off, only one that is too long already is told.
		if tail := want[len(want)-1]; tail == "" || !clean && len(tail)-len(delimiter) < int(limit) {
			want = want[:len(want)-1]
		}
		for i := range want {
			want[i] = clip(want[i], limit)
		}
		var got []string
		err := split(inReads(text, size, end), []byte(delimiter), int(limit), func(piece []byte) error {
			got = append(got, clip(string(piece), limit))
			return nil
		})
		if !slices.Equal(got, want) || errors.Is(err, io.ErrUnexpectedEOF) == clean || clean && err != nil {
			t.Fatalf("got %q and %v, want %q", got, err, want)
		}
	})
}

func FuzzEvents(f *testing.F) {
	f.Add("\ufeffdata: a\r\ndata\r\r:c\n\ndata:  b\nid: 1\n\ndata: cut\n", uint8(9), uint8(0))
	f.Add("data: 12\ndata: 34\n\ndata: 12345678901234567890\n\ndata:1234\n\n", uint8(4), uint8(200))
	lineEnd := regexp.MustCompile("\r\n|\r|\n")
	f.Fuzz(func(t *testing.T, text string, limit, size uint8) {
		var want, data, got []string
		lines := lineEnd.Split(strings.TrimPrefix(text, byteOrderMark), -1)
		for _, line := range lines[:max(len(lines)-1, 0)] {
			if name, value, _ := strings.Cut(line, ":"); name == "data" {
				data = append(data, strings.TrimPrefix(value, " "))
			} else if line == "" && data != nil {
				want, data = append(want, clip(strings.Join(data, "\n"), limit)), nil
			}
		}
		parser := eventParser{limit: int(limit), retry: new(time.Duration)}
		err := parser.read(inReads(text, size, io.EOF), func(e event) error {
			if e.data != nil {
				got = append(got, clip(string(e.data), limit))
			}
			return nil
		})
		if err != nil || !slices.Equal(got, want) {
			t.Fatalf("got %q and %v, want %q", got, err, want)
		}
	})
}

func TestRetryAfter(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"": 0, "soon": 0, "-1": 0, "120": 2 * time.Minute, "99999999999999999999": time.Hour,
		"Sun, 06 Nov 1994 08:49:37 GMT": 37 * time.Second,
		"Sun, 06 Nov 1994 08:00:00 GMT": 0,
		"Sat, 06 Nov 2094 08:00:00 GMT": time.Hour,
	} {
		if got := retryAfter(http.Header{"Retry-After": {text}, "Date": {"Sun, 06 Nov 1994 08:49:00 GMT"}}); got != want {
			t.Errorf("Retry-After: %s is %s, want %s", text, got, want)
		}
	}
}
