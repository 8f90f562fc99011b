package connector

import (
	"time"
)

// Lasting marks a failure that trying again cannot mend, such as a path that is not
// allowed. It stops the connector. Any other failure is retried, with backoff.
func Lasting(err error) error { return lastingError{err} }

type lastingError struct{ error }

func (e lastingError) Unwrap() error { return e.error }

// RetryAfter marks a failure that should not be retried before wait has passed.
func RetryAfter(wait time.Duration, err error) error { return delayedError{err, wait} }

type delayedError struct {
	error
	wait time.Duration
}

func (e delayedError) Unwrap() error { return e.error }
