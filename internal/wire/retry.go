package wire

import (
	"context"
	"time"

	"github.com/cenkalti/backoff/v5"
)

// A Backoff spaces out the attempts at one piece of work. The zero value is
// ready to use.
type Backoff struct{ delays *backoff.ExponentialBackOff }

// Next returns how long to wait before the next attempt.
func (b *Backoff) Next() time.Duration {
	if b.delays == nil {
		b.delays = &backoff.ExponentialBackOff{
			InitialInterval:     5 * time.Millisecond,
			RandomizationFactor: 0.3,
			Multiplier:          2,
			MaxInterval:         250 * time.Millisecond,
		}
		b.delays.Reset()
	}
	return b.delays.NextBackOff()
}

// Wait sleeps until the next attempt is due, and reports false if ctx ends first.
func (b *Backoff) Wait(ctx context.Context) bool {
	select {
	case <-time.After(b.Next()):
		return true
	case <-ctx.Done():
		return false
	}
}

// Reset is for when an attempt has made progress.
func (b *Backoff) Reset() { b.delays = nil }
