package cli

import (
	"context"
	"slices"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/batch"
	"github.com/leatstream/leat/internal/chains"
)

const (
	// maxChainInput is the largest record that a chain is given, whatever a topic would take.
	maxChainInput = batch.MaxRecordSize
	// feedBytes is about how much input is gathered for one run of a chain.
	feedBytes = 1 << 20
)

// A feed gathers an input's records, so that a chain gets many at a time. Drain it
// whenever the input has nothing to read, and at its end.
type feed struct {
	runner  *chains.Runner
	notices *chainNotices
	emit    func(*client.Record) error

	records []client.Record
	memory  chains.Arena
	size    int
	done    int // how many records have been through
}

// add copies a record from the line with this number.
func (f *feed) add(ctx context.Context, record client.Record, line int) error {
	record.Offset, record.Key, record.Value = int64(line-1), f.memory.Keep(record.Key), f.memory.Keep(record.Value)
	record.Headers = slices.Clone(record.Headers)
	for i := range record.Headers {
		record.Headers[i].Value = f.memory.Keep(record.Headers[i].Value)
	}
	f.records = append(f.records, record)
	if f.size += (&batch.Record{Key: record.Key, Value: record.Value, Headers: record.Headers}).MaxEncodedSize(); f.size < feedBytes {
		return nil
	}
	return f.drain(ctx)
}

// drain runs what has been gathered. After an error there is nothing left.
func (f *feed) drain(ctx context.Context) error {
	done, err := f.runner.Run(ctx, f.records, f.emit)
	f.done += done
	f.records, f.memory, f.size = f.records[:0], f.memory[:0], 0
	return f.notices.blame(err)
}
