//go:build race

package wire

// The race detector has sync.Pool drop every fourth buffer, so gRPC allocates one
// for every few messages. Large ones would then cost more than all else together.
const socketBufferSize = 16 << 10
