package main

import (
	"context"
	"os"
	"runtime"
	"sync"

	"github.com/leatstream/leat/internal/batch"
	"github.com/leatstream/leat/internal/transform"
)

// A stream decodes batches and puts their records through a chain, as a node does.
type stream struct {
	lanes   *transform.Lanes
	flow    *transform.Flow
	buffers sync.Pool
}

// A receiver is shown results on their lane, and returns what to do when their turn comes.
type receiver func(results []batch.Record) (deliver func())

func newStream(stage transform.Stage) *stream {
	lanes := transform.NewLanes([]transform.Stage{stage}, transform.NewCores(runtime.GOMAXPROCS(0)))
	return &stream{lanes: lanes, flow: lanes.Flow(), buffers: sync.Pool{New: func() any { return new([]batch.Record) }}}
}

// save makes a pass, and writes its results to a file as lines.
func (s *stream) save(ctx context.Context, batches []batch.Batch, path string) error {
	var all []byte
	s.feed(ctx, batches, func(results []batch.Record) func() {
		var lines []byte
		for i := range results {
			lines = append(append(lines, results[i].Value...), '\n')
		}
		return func() { all = append(all, lines...) }
	})
	if err := s.flow.Wait(); err != nil {
		return err
	}
	return os.WriteFile(path, all, 0o600)
}

// feed starts a job for each batch. Waiting for the flow tells how they went.
func (s *stream) feed(ctx context.Context, batches []batch.Batch, receive receiver) {
	for _, b := range batches {
		if s.flow.Go(ctx, func(lane *transform.Lane) error { return s.apply(ctx, lane, b, receive) }) != nil {
			return
		}
	}
}

func (s *stream) apply(ctx context.Context, lane *transform.Lane, b batch.Batch, receive receiver) error {
	records := s.buffers.Get().(*[]batch.Record)
	defer s.buffers.Put(records)
	*records = (*records)[:0]
	reader := b.Reader()
	for record := (batch.Record{}); reader.Next(&record); {
		*records = append(*records, record)
	}
	for rest := *records; len(rest) > 0; {
		result, err := lane.Apply(ctx, rest)
		if err != nil {
			return err
		} else if result.Failure != nil {
			return result.Failure
		}
		deliver := receive(result.Records)
		if err := lane.Deliver(0, func() error { deliver(); return nil }); err != nil {
			return err
		}
		rest = rest[result.Consumed:]
	}
	return reader.Err()
}
