package downlink

import (
	"cmp"
	"context"
	"errors"

	"github.com/leatstream/leat/internal/agent/recon"
	"github.com/leatstream/leat/internal/wire"
)

// A link is what the kinds of downlink have in common.
type link struct {
	client *Client
	lane   *lane
	// life ends when the downlink or the client does.
	life context.Context
	end  context.CancelCauseFunc
	left bool
	// unread, for Events, follows the lane from the start.
	unread *backlog
}

// open returns once the lane's copy has all that was committed before the call.
func (k *link) open(ctx context.Context, c *Client, a address, kind laneKind) error {
	if err := a.check(); err != nil {
		return err
	}
	if err := k.join(c, a, kind); err != nil {
		return err
	}
	err := c.do(ctx, newRequest(a))
	if err = cmp.Or(err, k.Err()); err != nil {
		return errors.Join(err, k.Close())
	}
	return nil
}

func (k *link) join(c *Client, a address, kind laneKind) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	l := c.lanes[a]
	if l == nil {
		l = &lane{address: a, kind: kind, entries: map[string]string{}, followers: map[*backlog]struct{}{}}
		c.lanes[a], c.unsettled[a] = l, struct{}{}
	} else if l.kind != kind {
		return wire.Invalid.Errorf("%s is open as a %s lane; close that downlink first", a, l.kind)
	}
	if l.users++; k.unread != nil {
		l.followers[k.unread] = struct{}{}
	}
	k.client, k.lane = c, l
	k.life, k.end = context.WithCancelCause(c.life)
	return nil
}

// Close ends the downlink, and the loops over it.
func (k *link) Close() error {
	k.end(ErrClosed)
	k.client.mu.Lock()
	defer k.client.mu.Unlock()
	if !k.left {
		k.left = true
		delete(k.lane.followers, k.unread)
		if k.lane.users--; k.lane.users == 0 {
			k.client.drop(k.lane, ErrClosed)
		}
	}
	return nil
}

// Synced reports whether the downlink is following its lane. While it is reconnecting, it has what it last knew.
func (k *link) Synced() bool {
	k.client.mu.Lock()
	defer k.client.mu.Unlock()
	return k.lane.synced && k.life.Err() == nil
}

// Err returns why the downlink has ended, if it has: it was closed, its agent type was deleted, or its token was revoked.
func (k *link) Err() error {
	k.client.mu.Lock()
	defer k.client.mu.Unlock()
	return k.errLocked()
}

func (k *link) errLocked() error { return cmp.Or(context.Cause(k.life), k.lane.err) }

func (k *link) get(key string) (content, error) {
	k.client.mu.Lock()
	defer k.client.mu.Unlock()
	return k.lane.get(key), k.errLocked()
}

func (k *link) write(ctx context.Context, bodies ...recon.Value) error {
	r := newRequest(k.lane.address)
	for _, body := range bodies {
		r.add(body)
	}
	return k.do(ctx, r)
}

func (k *link) do(ctx context.Context, r *request) error {
	if err := k.Err(); err != nil {
		return err
	}
	return k.client.do(ctx, r)
}
