package web

import (
	"context"
	"errors"
	"fmt"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/service"
)

// maxRuns is how many full runs are remembered before the oldest is waited for.
const maxRuns = 4096

// An outcome is what became of a body.
type outcome struct {
	Error *service.Problem `json:"error,omitempty"`
	// Lines counts those from the top that are dealt with in full.
	Lines int `json:"lines"`
	// The rest count records.
	Stored      int    `json:"stored"`
	MaybeStored int    `json:"maybe_stored,omitempty"`
	Skipped     int    `json:"skipped,omitempty"`
	Partitions  []span `json:"partitions"`
}

// A span is a body's records in one partition. Those of others may lie between them.
type span struct {
	Partition   int   `json:"partition"`
	Stored      int   `json:"stored"`
	FirstOffset int64 `json:"first_offset"`
	LastOffset  int64 `json:"last_offset"`
}

// A run is a body's records in one batch.
type run struct {
	first, last client.Receipt
	count       int
	line        int // of the first
}

// A tally learns the fate of a body's records, in memory that does not grow with their number.
type tally struct {
	lines, skipped, maybeStored int

	failedLine int   // the first that is not stored for certain, or zero
	failure    error // the first that a receipt gave

	open  []run  // by partition
	spans []span // by partition
	full  []run  // oldest first
}

// add returns an error if an earlier record has turned out to have failed.
func (t *tally) add(ctx context.Context, receipt client.Receipt, line int) error {
	for len(t.open) <= receipt.Partition {
		t.open, t.spans = append(t.open, run{}), append(t.spans, span{Partition: len(t.spans)})
	}
	r := &t.open[receipt.Partition]
	if r.last.SharesFate(receipt) {
		r.last = receipt
		r.count++
		return nil
	}
	if r.count > 0 {
		t.full = append(t.full, *r)
	}
	if *r = (run{receipt, receipt, 1, line}); len(t.full) > maxRuns {
		t.await(ctx, t.full[0])
		t.full = t.full[1:]
	}
	return t.failure
}

func (t *tally) await(ctx context.Context, r run) {
	first, err := r.first.Wait(ctx)
	if err != nil {
		if errors.Is(err, client.ErrOutcomeUnknown) {
			t.maybeStored += r.count
		}
		if t.failAt(r.line); t.failure == nil || t.failedLine == r.line {
			t.failure = fmt.Errorf("line %d: %w", r.line, err)
		}
		return
	}
	s := &t.spans[r.first.Partition]
	if s.Stored == 0 {
		s.FirstOffset = first
	}
	s.Stored += r.count
	s.LastOffset, _ = r.last.Wait(ctx) // it has shared the first's fate
}

// failAt notes that a line has not got through, unless its number is zero.
func (t *tally) failAt(line int) {
	if line > 0 && (t.failedLine == 0 || line < t.failedLine) {
		t.failedLine = line
	}
}

// settle waits for every record, and returns nil if all are acknowledged.
func (t *tally) settle(ctx context.Context) error {
	for _, r := range append(t.full, t.open...) {
		if r.count > 0 {
			t.await(ctx, r)
		}
	}
	return t.failure
}

func (t *tally) outcome() outcome {
	o := outcome{Lines: t.lines, MaybeStored: t.maybeStored, Skipped: t.skipped, Partitions: []span{}}
	if t.failedLine > 0 {
		o.Lines = min(o.Lines, t.failedLine-1)
	}
	for _, s := range t.spans {
		if s.Stored > 0 {
			o.Stored, o.Partitions = o.Stored+s.Stored, append(o.Partitions, s)
		}
	}
	return o
}
