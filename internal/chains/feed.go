package chains

import (
	"context"
	"slices"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/batch"
)

const (
	// MaxInput is the largest record that a chain is given, whatever a topic would take.
	MaxInput = batch.MaxRecordSize
	// feedBytes is about how much input is gathered for one run of a chain.
	feedBytes = 1 << 20
)

// A Feed gathers an input's records, so that a chain gets many at a time. Drain it
// whenever the input has nothing to read, and at its end.
type Feed struct {
	Runner *Runner
	Emit   func(*client.Record) error
	// Done is how many records have been through.
	Done int
	// FailedLine is that of the first record that did not get through, or zero.
	FailedLine int

	records []client.Record
	memory  arena
	size    int
}

// Add copies a record from the line with this number. Its offset is one less.
func (f *Feed) Add(ctx context.Context, record client.Record, line int) error {
	record.Offset, record.Key, record.Value = int64(line-1), f.memory.keep(record.Key), f.memory.keep(record.Value)
	record.Headers = slices.Clone(record.Headers)
	for i := range record.Headers {
		record.Headers[i].Value = f.memory.keep(record.Headers[i].Value)
	}
	f.records = append(f.records, record)
	if f.size += (&batch.Record{Key: record.Key, Value: record.Value, Headers: record.Headers}).MaxEncodedSize(); f.size < feedBytes {
		return nil
	}
	return f.Drain(ctx)
}

// Drain runs what has been gathered. After an error there is nothing left.
func (f *Feed) Drain(ctx context.Context) error {
	done, err := f.Runner.Run(ctx, f.records, f.Emit)
	if f.Done += done; done < len(f.records) {
		f.FailedLine = int(f.records[done].Offset) + 1
	}
	f.records, f.memory, f.size = f.records[:0], f.memory[:0], 0
	return err
}
