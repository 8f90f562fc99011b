package connector

import (
	"errors"
	"slices"
	"time"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/task"
)

// Lasting marks a failure that trying again cannot mend, such as a path that is not
// allowed. It stops the connector. Any other failure is retried, with backoff.
func Lasting(err error) error { return task.Lasting(err) }

// RetryAfter marks a failure with a wait of its own, which takes the place of the usual backoff.
func RetryAfter(wait time.Duration, err error) error { return task.RetryAfter(wait, err) }

// markLasting marks those of the cluster's errors that are lasting.
func markLasting(err error) error {
	if slices.ContainsFunc([]error{
		client.ErrTopicNotFound, client.ErrModuleNotFound, client.ErrInvalidModule, client.ErrTransformFailed,
		client.ErrInvalid, client.ErrTooLarge, client.ErrDenied, client.ErrUnauthenticated, client.ErrClosed,
		client.ErrConsumerFenced, client.ErrProducerFenced, client.ErrOffsetOutOfRange, client.ErrDiverged, client.ErrOvertaken,
	}, func(lasting error) bool { return errors.Is(err, lasting) }) {
		return Lasting(err)
	}
	return err
}
