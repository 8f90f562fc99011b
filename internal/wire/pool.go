package wire

import (
	"math/bits"
	"sync"
)

// A Pool recycles byte slices. Unlike gRPC's own it does not zero them, and it
// has a class for every power of two. The zero value is ready to use.
type Pool struct {
	classes [largestClass + 1]sync.Pool
}

const (
	smallestClass = 11 // gRPC never returns a buffer of 1 KiB or less
	largestClass  = 22 // rarer, larger buffers are not worth holding on to
)

// Get returns a slice of the given length, with arbitrary contents.
func (p *Pool) Get(length int) *[]byte {
	class := bits.Len(uint(max(length, 1) - 1))
	if class < smallestClass || class > largestClass {
		buf := make([]byte, length)
		return &buf
	}
	buf, ok := p.classes[class].Get().(*[]byte)
	if !ok {
		buf = new(make([]byte, 1<<class))
	}
	*buf = (*buf)[:length]
	return buf
}

// Put takes a slice that nothing uses any more, wherever it came from.
func (p *Pool) Put(buf *[]byte) {
	if class := bits.Len(uint(cap(*buf))) - 1; class >= smallestClass && class <= largestClass {
		p.classes[class].Put(buf)
	}
}
