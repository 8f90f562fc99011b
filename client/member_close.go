package client

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

const (
	// closePatience is the longest that Close tries to commit.
	closePatience = 10 * time.Second
	// leavePatience is about when a member that says nothing would expire anyway.
	leavePatience = 5 * time.Second
)

// halt ends the reading of every partition. What is finished can still be stored.
func (m *member) halt(cause error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.halted != nil {
		return
	}
	m.halted = cause
	m.abortLocked(cause)
	for _, h := range m.holds {
		m.stopLocked(h)
	}
	m.alert()
}

// close is Consumer.Close, but for the fetching.
func (m *member) close() error {
	m.sayGoodbye()
	m.halt(ErrClosed)
	return m.leave()
}

func (m *member) commitAndLeave() error {
	m.quit()
	if m.id == "" {
		return nil
	}
	patience := min(m.client.timeout, closePatience)
	ctx, cancel := withLimit(m.client.life, patience, wire.Unavailable.Errorf("the controllers did not answer for %s", patience))
	defer cancel()
	lost, err := m.store(ctx)
	if !wire.Passing(err) {
		m.client.leaveConsumer(ctx, m.ref, m.id)
	}
	if err = cmp.Or(err, m.fenced(lost), m.unflushed()); err != nil {
		return fmt.Errorf("consumer %q could not store its position, so its last records may be delivered again: %w", m.ref.GetName(), err)
	}
	return nil
}

// leaveConsumer reports no failure, since a member that has not left expires.
func (c *Client) leaveConsumer(ctx context.Context, ref *leatv1.ConsumerRef, memberID string) {
	ctx, cancel := withLimit(ctx, leavePatience, ErrUnavailable)
	defer cancel()
	_, _ = query(ctx, c, leatv1.AdminClient.LeaveConsumer, &leatv1.LeaveConsumerRequest{Consumer: ref, MemberId: memberID})
}

// sayGoodbye gives every partition up, unless a loop is running, which will hear of it itself.
func (m *member) sayGoodbye() {
	m.mu.Lock()
	idle := !m.looping && !m.closing
	if m.closing = true; idle {
		m.passLocked(false)
		m.beginLocked(delivery{}) // so that a Commit inside OnRevoked leaves out an unfinished record
	}
	m.mu.Unlock()
	if idle {
		m.giveUp(func(*hold) bool { return true })
	}
}
