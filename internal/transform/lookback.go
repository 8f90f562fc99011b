package transform

import (
	"context"
	"iter"

	"github.com/leatstream/leat/internal/batch"
)

// lookBack shows past to a step that learns from it. Like Run, it gets no tombstones.
func lookBack(ctx context.Context, step Step, past iter.Seq2[[]batch.Record, error]) error {
	learner, learns := step.(Learner)
	if !learns || past == nil {
		return nil
	}
	var records []Record
	for stored, err := range past {
		if err != nil {
			return err
		}
		records = records[:0]
		for i := range stored {
			if r := &stored[i]; r.Value != nil {
				records = append(records, Record{Offset: r.Offset, Timestamp: r.Timestamp, Key: r.Key, Value: r.Value})
			}
		}
		if err := learner.LookBack(ctx, records); err != nil {
			return err
		}
	}
	return nil
}
