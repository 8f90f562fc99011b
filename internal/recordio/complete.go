package recordio

import (
	"time"

	"github.com/leatstream/leat/client"
)

// Complete gives a record the headers that its whole input has and, unless it has a time,
// the time at which it was read. That saves a producer its look at the clock.
func Complete(record *client.Record, readAt time.Time, headers []client.Header) {
	if record.Time.IsZero() {
		record.Time = readAt
	}
	if len(record.Headers) == 0 {
		record.Headers = headers
	} else {
		record.Headers = append(record.Headers, headers...)
	}
}
