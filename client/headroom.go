package client

import (
	"sync"
	"sync/atomic"
)

const (
	headroomSize = 32 << 20
	bulkSize     = 128 << 10 // a delivery this large means that its consumer has a backlog
)

// headroom keeps a small program that reads in bulk from spending a third of its
// time on garbage collection.
//
// Records are safe to keep, so every byte consumed is new memory, and Go collects
// each time that the heap doubles: in a small program, hundreds of times a second.
// A block that is never touched makes the heap count as larger. It is made only
// once a client has read as much in bulk, and goes with the client.
type headroom struct {
	bulkBytes atomic.Int64
	once      sync.Once
	block     []byte
}

func (h *headroom) received(bytes int) {
	if bytes >= bulkSize && h.bulkBytes.Add(int64(bytes)) >= headroomSize {
		h.once.Do(func() { h.block = make([]byte, headroomSize) })
	}
}
