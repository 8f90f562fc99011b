package client

import (
	"context"
	"time"

	"github.com/leatstream/leat/internal/wire"
)

// A ValueCheck returns an ErrNonconforming if a topic that is bound to the subject would
// refuse the value, and an ErrUnavailable if it cannot tell yet. It must be safe to share.
type ValueCheck func(ctx context.Context, subject string, value []byte) error

// CheckValues has the client's producers put each value for a bound topic to check before
// they queue it. A bad record is then refused alone and at once. Otherwise only the leader
// finds it out, which fails its whole batch and ends the producer.
func CheckValues(check ValueCheck) Option {
	return func(c *Client) { c.checkValue = check }
}

// checkValue waits out an outage for as long as a record would wait for its leader.
func (p *Producer) checkValue(ctx context.Context, value []byte) error {
	subject := *p.subject.Load()
	if subject == "" || value == nil || p.client.checkValue == nil {
		return nil
	}
	err := p.client.checkValue(ctx, subject, value)
	if err == nil {
		return nil
	}
	for backoff, began := (wire.Backoff{}), time.Now(); wire.Passing(err) && (p.patient || time.Since(began) < p.client.timeout); {
		if !backoff.Wait(ctx) {
			return gaveUp(context.Cause(ctx), err)
		}
		if err = p.Err(); err != nil {
			return err
		}
		err = p.client.checkValue(ctx, subject, value)
	}
	return err
}

// Shared is for a producer that takes the records of unrelated callers, under CheckValues. Just as a
// topic is bound, or a version deleted, a value can pass that check and be refused by the leader. The
// records that fail with it then get ErrUnavailable, as most are sound, and a new producer tells which.
func Shared() ProducerOption { return func(p *Producer) { p.shared = true } }
