// Package load generates, times and checks streams of records. It is the one
// load generator, behind both `leat benchmark` and the comparisons in bench.
//
// Produce and Latency write seeded records and return a Manifest of them.
// Consume reads them back, and fails unless it gets each exactly once, in order
// and unchanged.
package load

import (
	"context"
	"time"
)

// A Sink is somewhere that records can be written.
type Sink interface {
	// Producer returns a producer with a connection or a stream of its own.
	Producer(ctx context.Context) (Producer, error)
}

// A Producer writes records in order. One goroutine uses it at a time.
type Producer interface {
	// Send queues a record. It must not keep key or value.
	Send(ctx context.Context, key, value []byte) error
	// Flush returns once every record sent is acknowledged.
	Flush(ctx context.Context) error
	// Close frees the producer. It need not flush.
	Close()
}

// A Source is somewhere that records can be read.
type Source interface {
	// Stored is how many records can be read now.
	Stored(ctx context.Context) (int64, error)
	// Consume calls each with every stored value, and stops at its first error.
	Consume(ctx context.Context, each func(value []byte) error) error
}

// A Topic is a broker's log, and all that a broker needs in order to be measured.
type Topic interface {
	Sink
	Source
}

// A Throughput is an amount of work and the time that it took.
type Throughput struct {
	Records int64
	// Bytes counts values only.
	Bytes   int64
	Elapsed time.Duration
}

// RecordsPerSecond is the rate in records.
func (t Throughput) RecordsPerSecond() float64 { return float64(t.Records) / t.Elapsed.Seconds() }

// BytesPerSecond is the rate in bytes of values.
func (t Throughput) BytesPerSecond() float64 { return float64(t.Bytes) / t.Elapsed.Seconds() }
