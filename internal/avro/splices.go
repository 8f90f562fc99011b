package avro

import "sync"

// splices put JSON that was written in the writer's order of fields into the reader's. The text is cut
// into a linked list of pieces and copied once at the end, however deeply such records nest.
type splices struct {
	pieces []piece
	marks  []int32 // for each open record, the piece that ends with its brace and those that end its fields
}

// A piece starts where the one before it in the slice ends.
type piece struct {
	end  int
	next int32
}

const maxSparePieces = 1 << 14

var spareSplices = sync.Pool{New: func() any { return new(splices) }}

func (s *splices) release() {
	if cap(s.pieces) <= maxSparePieces {
		s.pieces, s.marks = s.pieces[:0], s.marks[:0]
		spareSplices.Put(s)
	}
}

// mark ends a piece, unless it would be empty, as that of a skipped field is.
func (s *splices) mark(end int) {
	if n := len(s.pieces); n == 0 || s.pieces[n-1].end < end {
		s.pieces = append(s.pieces, piece{end, int32(n + 1)})
	}
	s.marks = append(s.marks, int32(len(s.pieces)-1))
}

// reorder links the fields of the innermost open record in the given order, and closes it.
func (s *splices) reorder(fields int, order []int) {
	first := len(s.marks) - fields - 1
	marks := s.marks[first:]
	last := marks[0]
	for _, i := range order {
		s.pieces[last].next, last = marks[i]+1, marks[i+1]
	}
	s.pieces[last].next = int32(len(s.pieces))
	s.marks = s.marks[:first]
}

// apply rewrites out from start on.
func (s *splices) apply(out []byte, start int) []byte {
	end := len(out)
	s.mark(end)
	for i := 0; i < len(s.pieces); i = int(s.pieces[i].next) {
		from := start
		if i > 0 {
			from = s.pieces[i-1].end
		}
		out = append(out, out[from:s.pieces[i].end]...)
	}
	return append(out[:start], out[end:]...)
}
