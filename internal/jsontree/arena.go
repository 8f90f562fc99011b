package jsontree

import (
	"fmt"
	"unsafe"
)

// Limits on a tree.
const (
	MaxDepth     = 1000      // arrays and objects, one inside another
	MaxArenaSize = 256 << 20 // bytes; a value takes about 100
)

// The errors of a tree that is past a limit.
var (
	ErrTooDeep  = fmt.Errorf("the JSON is nested more than %d deep", MaxDepth)
	ErrTooLarge = fmt.Errorf("the JSON needs more than %d MiB of memory; split it into smaller records", MaxArenaSize>>20)
)

// Arena is the memory of any number of trees. The zero value is ready to use, by
// one goroutine at a time.
//
// Parse and Clone stop at [MaxArenaSize]. A caller that builds nodes without a
// bound of its own must watch [Arena.Size].
type Arena struct {
	nodes   slab[Node]
	members slab[Member]
	bytes   slab[byte]
	indexes slab[index]
	slots   slab[int32]
	pending []Member // of the containers that Parse has open
	size    int
}

// Reset ends the life of every node, and keeps a few MiB at most for the next ones.
func (a *Arena) Reset() {
	a.nodes.used, a.members.used, a.bytes.used, a.indexes.used, a.slots.used = 0, 0, 0, 0, 0
	if a.size+cap(a.pending)*memberBytes > maxChunkBytes {
		// What is left in the chunks would keep all their forerunners alive.
		*a = Arena{}
	}
	a.size = 0
}

// Size returns the bytes handed out since the last Reset.
func (a *Arena) Size() int { return a.size }

// String returns a string node. The text is not copied.
func (a *Arena) String(text string) *Node { return a.node(String, text, false) }

// Number returns a node for text, which must be a JSON number. It is not copied.
func (a *Arena) Number(text string) *Node { return a.node(Number, text, true) }

// Array returns an empty array.
func (a *Arena) Array() *Node { return a.node(Array, "", false) }

// Object returns an empty object.
func (a *Arena) Object() *Node { return a.node(Object, "", false) }

// Text copies b into the arena.
func (a *Arena) Text(b []byte) string {
	text := a.bytes.take(len(b), &a.size)
	copy(text, b)
	return view(text)
}

func (a *Arena) node(kind Kind, text string, plain bool) *Node {
	n := &a.nodes.take(1, &a.size)[0]
	n.kind, n.plain, n.text, n.members, n.index = kind, plain, text, nil, nil
	return n
}

func view(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

const (
	minChunkBytes = 1 << 10
	maxChunkBytes = 2 << 20
	memberBytes   = int(unsafe.Sizeof(Member{}))
)

// slab hands out pieces of a chunk, and replaces a full chunk with a larger one.
type slab[T any] struct {
	chunk []T
	used  int
}

// take returns n elements, not zeroed, and adds their bytes to size.
func (s *slab[T]) take(n int, size *int) []T {
	if n > len(s.chunk)-s.used {
		s.grow(n)
	}
	s.used += n
	*size += n * int(unsafe.Sizeof(s.chunk[0]))
	return s.chunk[s.used-n : s.used : s.used]
}

func (s *slab[T]) grow(n int) {
	each := int(unsafe.Sizeof(s.chunk[0]))
	s.chunk = make([]T, max(n, minChunkBytes/each, min(2*len(s.chunk), maxChunkBytes/each)))
	s.used = 0
}
