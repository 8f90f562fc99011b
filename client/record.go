package client

import (
	"time"

	"github.com/leatstream/leat/internal/batch"
)

// A Record is one entry of a topic. In Key and Value, nil and empty differ.
type Record struct {
	// Key, unless nil, picks the partition.
	Key []byte
	// Value is nil in a tombstone.
	Value   []byte
	Headers []Header
	// Time is kept to the millisecond. A producer fills in a zero one.
	Time time.Time

	// Partition and Offset say where a consumed record is stored, or the one
	// that it was transformed from. A producer ignores them.
	Partition int
	Offset    int64
}

// A Header is a named value beside a record's own, with the fields Key, a
// string, and Value, bytes. Keys may repeat, and their order is kept.
type Header = batch.Header

// Compression is how a producer compresses its batches. Consumers need no setting.
type Compression = batch.Compression

// The compressions.
const (
	NoCompression = batch.None
	Gzip          = batch.Gzip
	Snappy        = batch.Snappy
	LZ4           = batch.LZ4
	Zstd          = batch.Zstd
)
