package transform

import (
	"context"
	"sync/atomic"
	"time"
)

// A Meter adds up the work of any number of stages, a turn at a time.
type Meter struct {
	// In counts the records given to the module, and Out those that it made of them.
	In, Out atomic.Int64
	// Rejected counts the records that its own code refused, and Failed the instances
	// that could not start, trapped or passed a limit.
	Rejected, Failed atomic.Int64
	Nanoseconds      atomic.Int64
	Instances        atomic.Int64
}

func (m *Meter) noteTurn(in, out int, start time.Time) {
	m.In.Add(int64(in))
	m.Out.Add(int64(out))
	m.Nanoseconds.Add(int64(time.Since(start)))
}

// noteFailedStart does not blame a module for a caller that has gone.
func (m *Meter) noteFailedStart(ctx context.Context) {
	if ctx.Err() == nil {
		m.Failed.Add(1)
	}
}
