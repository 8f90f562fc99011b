package main

import (
	"context"
	"os"

	"github.com/leatstream/leat/internal/batch"
	"github.com/leatstream/leat/internal/transform"
)

// A stream decodes batches and puts their records through a chain, as a node does.
type stream struct {
	chain   *transform.Chain
	records []batch.Record
}

func openStream(ctx context.Context, stage transform.Stage) (*stream, error) {
	chain, err := transform.Open(ctx, []transform.Stage{stage})
	return &stream{chain: chain}, err
}

func (s *stream) close() { s.chain.Close() }

// save makes a pass, and writes its results to a file as lines.
func (s *stream) save(ctx context.Context, batches []batch.Batch, path string) error {
	var lines []byte
	err := s.pass(ctx, batches, func(results []batch.Record) {
		for i := range results {
			lines = append(append(lines, results[i].Value...), '\n')
		}
	})
	if err != nil {
		return err
	}
	return os.WriteFile(path, lines, 0o600)
}

func (s *stream) pass(ctx context.Context, batches []batch.Batch, deliver func([]batch.Record)) error {
	for _, b := range batches {
		s.records = s.records[:0]
		reader := b.Reader()
		for record := (batch.Record{}); reader.Next(&record); {
			s.records = append(s.records, record)
		}
		if err := reader.Err(); err != nil {
			return err
		}
		for rest := s.records; len(rest) > 0; {
			result, err := s.chain.Apply(ctx, rest)
			if err != nil {
				return err
			} else if result.Failure != nil {
				return result.Failure
			}
			deliver(result.Records)
			rest = rest[result.Consumed:]
		}
	}
	return nil
}
