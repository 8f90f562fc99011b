package task

import (
	"errors"
	"time"
)

// Lasting marks a failure that trying again cannot mend, such as a path that is not
// allowed. It stops the task. Any other failure is retried, with backoff.
func Lasting(err error) error {
	if err == nil {
		return nil
	}
	return lastingError{err}
}

// IsLasting reports whether a failure has been marked by Lasting.
func IsLasting(err error) bool {
	_, lasting := errors.AsType[lastingError](err)
	return lasting
}

type lastingError struct{ error }

func (e lastingError) Unwrap() error { return e.error }

// RetryAfter marks a failure with a wait of its own, which takes the place of the usual backoff.
func RetryAfter(wait time.Duration, err error) error { return delayedError{err, wait} }

// Delay returns the wait that RetryAfter has marked a failure with, or zero.
func Delay(err error) time.Duration {
	delayed, _ := errors.AsType[delayedError](err)
	return delayed.wait
}

type delayedError struct {
	error
	wait time.Duration
}

func (e delayedError) Unwrap() error { return e.error }
