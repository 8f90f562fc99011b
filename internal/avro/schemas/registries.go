package schemas

import (
	"context"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/leatstream/leat/internal/wire"
)

// Patience is how long to wait for a registry on behalf of a caller that can be told to try again.
const Patience = 5 * time.Second

// Registries are where one chain's steps may look for schemas. The zero value has none.
type Registries struct {
	Cluster *Source
	Outside *Outside
	// Persist has a record wait for as long as a registry is silent, and not just for Patience.
	Persist bool
}

// Await is Find, tried again while the registry is silent: for about patience or, if
// that is zero, until ctx ends. It tells waiting of each attempt that has failed.
func (s *Source) Await(ctx context.Context, ref Ref, since time.Time, patience time.Duration, waiting func(error)) (Schema, error) {
	delays := &backoff.ExponentialBackOff{InitialInterval: 50 * time.Millisecond, RandomizationFactor: 0.3, Multiplier: 2, MaxInterval: 2 * time.Second}
	return backoff.Retry(ctx, func() (Schema, error) {
		schema, err := s.Find(ctx, ref, since)
		if err != nil && !wire.Passing(err) {
			err = backoff.Permanent(err)
		}
		return schema, err
	}, backoff.WithBackOff(delays), backoff.WithMaxElapsedTime(patience), backoff.WithNotify(func(err error, _ time.Duration) { waiting(err) }))
}
