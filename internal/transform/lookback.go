package transform

import "context"

// lookBack shows the stage's Past to a step that learns from it. Like Run, it gets no tombstones.
func (c *Chain) lookBack(ctx context.Context, step Step, stage Stage) error {
	learner, learns := step.(Learner)
	if !learns || stage.Past == nil {
		return nil
	}
	var records []Record
	for stored, err := range stage.Past {
		if err == nil {
			err = c.seat.take(ctx, stage.Module)
		}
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
