package load

import (
	"context"
	"fmt"
	"time"

	"github.com/leatstream/leat/internal/wire"
)

const (
	storedTimeout = 30 * time.Second
	storedPoll    = 5 * time.Millisecond
)

// Consume reads the source from its beginning and checks it against the
// manifest. The clock covers making the consumer, and the check.
func Consume(ctx context.Context, source Source, manifest *Manifest) (Throughput, error) {
	if err := awaitStored(ctx, source, manifest.Count()); err != nil {
		return Throughput{}, err
	}
	checker := manifest.Checker()
	start := time.Now()
	if err := source.Consume(ctx, checker.Check); err != nil {
		return Throughput{}, err
	}
	return Throughput{Records: manifest.Count(), Bytes: manifest.Bytes(), Elapsed: time.Since(start)}, checker.Finish()
}

// awaitStored waits because a buffered topic acknowledges records before they
// can be read.
func awaitStored(ctx context.Context, source Source, count int64) error {
	for start := time.Now(); ; {
		stored, err := source.Stored(ctx)
		if err != nil || stored >= count {
			return err
		}
		if time.Since(start) > storedTimeout {
			return fmt.Errorf("%w: %d were acknowledged, and %d are stored", ErrMissing, count, stored)
		}
		if !wire.Pause(ctx, storedPoll) {
			return context.Cause(ctx)
		}
	}
}
