package wire

import (
	"cmp"
	"slices"
	"sort"

	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

const (
	tailBytes = 32 << 10
	// lineBytes is about what a line takes besides its text.
	lineBytes = 64
)

// A Tail is the end of a task's log. The zero value is ready to use.
type Tail struct {
	lines []*leatv1.TaskLine
	bytes int
}

// Add appends a line, unless it is a repeat or comes too late, and drops the oldest.
func (t *Tail) Add(line *leatv1.TaskLine) {
	if n := len(t.lines); n > 0 && !isAfter(line, t.lines[n-1].GetGeneration(), t.lines[n-1].GetNumber()) {
		return
	}
	t.lines, t.bytes = append(t.lines, line), t.bytes+lineBytes+len(line.GetText())
	for t.bytes > tailBytes {
		t.bytes -= lineBytes + len(t.lines[0].GetText())
		t.lines[0], t.lines = nil, t.lines[1:]
	}
}

// After returns the lines that follow one.
func (t *Tail) After(generation, number uint64) []*leatv1.TaskLine {
	return slices.Clone(t.lines[sort.Search(len(t.lines), func(i int) bool { return isAfter(t.lines[i], generation, number) }):])
}

func isAfter(line *leatv1.TaskLine, generation, number uint64) bool {
	return cmp.Or(cmp.Compare(line.GetGeneration(), generation), cmp.Compare(line.GetNumber(), number)) > 0
}
