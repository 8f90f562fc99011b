package recordio_test

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/leatstream/leat/internal/recordio"
)

func readLines(t *testing.T, lines *recordio.Lines) (got []string, err error) {
	for {
		line, err := lines.Next()
		if err != nil {
			return got, err
		}
		if line == nil {
			t.Fatal("a line is nil")
		}
		got = append(got, string(line))
	}
}

// FuzzLines compares Lines with a plain split, however the input arrives.
func FuzzLines(f *testing.F) {
	for _, text := range []string{"", "\n", "a", "a\n\nb\n", "a\r\nb\r", "\r\r\n", "abc\r\n", "abc\r", "a\nabcd\nb\n", "\xff\x00\n"} {
		f.Add(text, uint32(3))
	}
	long := strings.Repeat("x", 300_000)
	f.Add("a\n"+long+"\r\n"+long+"x\nb", uint32(len(long)))

	f.Fuzz(func(t *testing.T, text string, limit uint32) {
		all := splitLines(text)
		want, wantErr := all, io.EOF
		if i := slices.IndexFunc(all, func(line string) bool { return len(line) > int(limit) }); i >= 0 {
			want, wantErr = all[:i], recordio.ErrTooLong
		}
		for _, arrive := range []func(io.Reader) io.Reader{iotest.OneByteReader, iotest.HalfReader, iotest.DataErrReader} {
			lines := recordio.NewLines(arrive(strings.NewReader(text)), int(limit))
			got, err := readLines(t, lines)
			if !slices.Equal(got, want) || !errors.Is(err, wantErr) {
				t.Fatalf("got %.20q and %v, want %.20q and %v", got, err, want, wantErr)
			}
			if rest, err := recordio.CountLines(lines.Rest(), true); err != nil || rest != len(all)-len(want) {
				t.Fatalf("%d lines are left (%v), want %d", rest, err, len(all)-len(want))
			}
		}
	})
}

func splitLines(text string) (lines []string) {
	for line := range strings.Lines(text) {
		if body, ended := strings.CutSuffix(line, "\n"); ended {
			line = strings.TrimSuffix(body, "\r")
		}
		lines = append(lines, line)
	}
	return lines
}

func TestALineCutShortByAnErrorIsNotALine(t *testing.T) {
	broken := errors.New("broken")
	got, err := readLines(t, recordio.NewLines(io.MultiReader(strings.NewReader("whole\nhal"), iotest.ErrReader(broken)), 100))
	if !slices.Equal(got, []string{"whole"}) || !errors.Is(err, broken) {
		t.Errorf("got %q and %v", got, err)
	}
}

func TestLinesDoNotAllocate(t *testing.T) {
	lines := recordio.NewLines(bytes.NewReader(bytes.Repeat([]byte("a record\n"), 200_000)), 100)
	allocations := testing.AllocsPerRun(1, func() {
		for range 100_000 {
			if _, err := lines.Next(); err != nil {
				t.Fatal(err)
			}
		}
	})
	if allocations > 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func TestReadWhole(t *testing.T) {
	for _, text := range []string{"", "a\r\n"} {
		if got, err := recordio.ReadWhole(strings.NewReader(text), 3); got == nil || string(got) != text || err != nil {
			t.Errorf("%q: got %#v, %v", text, got, err)
		}
	}
	if _, err := recordio.ReadWhole(strings.NewReader("abcd"), 3); !errors.Is(err, recordio.ErrTooLong) {
		t.Errorf("got %v", err)
	}
}

func TestSkipPassesOverALongLine(t *testing.T) {
	for _, length := range []int{5, 1 << 20} {
		long := strings.Repeat("x", length)
		lines := recordio.NewLines(strings.NewReader(long+"\r\nnext\n"+long), 4)
		var got []string
		for line, err := lines.Next(); !errors.Is(err, io.EOF); line, err = lines.Next() {
			if errors.Is(err, recordio.ErrTooLong) {
				line = lines.Skip()
			}
			got = append(got, string(line))
		}
		if joined := strings.Join(got, " "); joined != "xxxx next xxxx" {
			t.Errorf("with lines of %d bytes, got %q", length, joined)
		}
	}
}
