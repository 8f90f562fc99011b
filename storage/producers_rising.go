package storage

import (
	"fmt"
	"time"

	"github.com/leatstream/leat/internal/batch"
)

// checkRising is check for a producer whose sequences need only rise. Any of its batches
// may be a retry, so its resentAfter is the age of its ID.
func (ps *producers) checkRising(b batch.Batch, now time.Time, resentAfter time.Duration) (original Span, duplicate bool, err error) {
	element, known := ps.byID[b.ProducerKey()]
	if !known {
		if ps.mayHaveForgotten(now, resentAfter) {
			err = fmt.Errorf("%w: its ID is so old that it may have been forgotten, so take a new one", ErrUnknownProducer)
		}
		return Span{}, false, err
	}
	batches, sequence := element.Value.(*producer).batches, b.BaseSequence()
	oldest, latest := batches[0].sequence, batches[len(batches)-1].sequence
	if sequence > latest {
		return Span{}, false, nil
	}
	if sequence < oldest {
		return Span{}, false, fmt.Errorf("%w: sequence %d is below the oldest that is remembered, %d, so a retry cannot be told from a new request",
			ErrUnknownProducer, sequence, oldest)
	}
	for _, written := range batches {
		switch {
		case written.sequence != sequence:
		case written.digest == b.Digest() && written.nextSequence == b.NextSequence():
			return written.span(b), true, nil
		default:
			return Span{}, false, fmt.Errorf("%w: sequence %d has been used for other records, so give each new request a higher one", ErrSequenceGap, sequence)
		}
	}
	return Span{}, false, fmt.Errorf("%w: sequence %d comes after %d, so send its records under a higher one", ErrSequenceGap, sequence, latest)
}
