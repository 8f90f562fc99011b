package wire

import (
	"context"
	"time"

	"github.com/cenkalti/backoff/v5"
)

// Pause sleeps, and reports false if ctx ends first.
func Pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

// A Backoff spaces out the attempts at one piece of work. The zero value is
// ready to use.
type Backoff struct{ delays *backoff.ExponentialBackOff }

// Wait sleeps until the next attempt is due, and reports false if ctx ends first.
func (b *Backoff) Wait(ctx context.Context) bool {
	if b.delays == nil {
		b.delays = &backoff.ExponentialBackOff{
			InitialInterval:     5 * time.Millisecond,
			RandomizationFactor: 0.3,
			Multiplier:          2,
			MaxInterval:         250 * time.Millisecond,
		}
		b.delays.Reset()
	}
	return Pause(ctx, b.delays.NextBackOff())
}

// Reset is for when an attempt has made progress.
func (b *Backoff) Reset() { b.delays = nil }
