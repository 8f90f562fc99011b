package connector

import (
	"context"
	"errors"
	"io"

	"github.com/leatstream/leat/client"
)

// An inlet is the Inlet of one call of Write.
type inlet struct {
	*feed
	stop context.Context
	// failure is what the inlet has failed with, whatever Write makes of that.
	failure error
}

func (in *inlet) Next(ctx context.Context) ([]client.Record, error) {
	if in.meter.failures.Load() == 0 { // some sinks hear from their target only with a record
		in.working()
	}
	for in.failure == nil {
		// A sink that confirms only at the end needs a place to be stored then.
		stopping := in.stop.Done()
		if !in.ledger.endsMarked() {
			stopping = nil
		} else if in.stop.Err() != nil {
			return nil, io.EOF
		}
		if records := in.ledger.give(); len(records) > 0 {
			return records, nil
		}
		select {
		case next, more := <-in.chunks:
			switch {
			case more:
				in.ledger.add(next)
				in.meter.In.Add(int64(len(next.records)))
			case in.stop.Err() != nil:
				return nil, io.EOF
			default:
				in.failure = context.Cause(in.life)
			}
		case <-stopping:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
	return nil, in.failure
}

func (in *inlet) Confirm(count int) {
	if confirmed := in.ledger.settle(count); confirmed > 0 {
		in.meter.Out.Add(int64(confirmed))
		in.working()
	}
}

func (in *inlet) Refuse(ctx context.Context, reason error) error {
	record, ok := in.ledger.first()
	switch {
	case in.failure != nil:
	case !ok:
		in.failure = Lasting(errors.Join(errors.New("the sink refused a record that it does not hold"), reason))
	default:
		if in.failure = in.refuse(ctx, "the sink", record, reason); in.failure == nil {
			in.ledger.settle(1)
		}
	}
	return in.failure
}
