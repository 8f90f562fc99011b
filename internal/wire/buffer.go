//go:build !race

package wire

// socketBufferSize is the most that one system call reads or writes.
const socketBufferSize = 512 << 10
