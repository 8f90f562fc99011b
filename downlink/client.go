// Package downlink follows and writes the lanes of leat's Web Agents.
//
// A downlink is a copy of one lane that keeps itself up to date: a Value, a Map or, for a
// command lane, Events. All of a Client's share one socket. When that breaks, the client
// tries each of its nodes until one answers, and syncs again.
//
// Keys, values and commands are converted by encoding/json, through the JSON view of Recon.
// Everything here is safe for concurrent use.
package downlink

import (
	"context"
	"crypto/tls"
	"errors"
	"sync"
	"time"

	"github.com/leatstream/leat/internal/wire"
)

const defaultTimeout = 30 * time.Second

// The errors to look for with errors.Is. The first four are also the client package's.
var (
	// ErrUnavailable means that no node answered in time. Nothing was written.
	ErrUnavailable error = wire.Unavailable
	// ErrOutcomeUnknown means that a write was sent, but may or may not have been stored.
	ErrOutcomeUnknown error = wire.OutcomeUnknown
	// ErrDenied means that the token is not valid, or lacks the right.
	ErrDenied error = wire.Denied
	// ErrInvalid means a bad option or value, a lane of another kind, or one that takes no such command.
	ErrInvalid error = wire.Invalid

	ErrNodeNotFound = errors.New("no agent type has the node")
	ErrLaneNotFound = errors.New("there is no lane")
	ErrClosed       = errors.New("the downlink or its client is closed")
	// ErrMissed marks a gap in Events, which go on after it.
	ErrMissed = errors.New("some commands may have been missed; the lane's topic has them all")
)

// A Client is a connection to the agents of one cluster.
type Client struct {
	dialer
	onStatus func(error)

	life    context.Context
	end     context.CancelCauseFunc
	running sync.WaitGroup
	work    wire.Signal

	// mu also guards the lanes and the session.
	mu    sync.Mutex
	lanes map[address]*lane
	// unsettled has the addresses whose links are not yet as lanes says.
	unsettled map[address]struct{}
	waiting   []*request
}

// An Option configures a Client.
type Option func(*Client)

// Addresses names the HTTP ports of the nodes to use, each as HOST:PORT or as a URL: ws, warp or
// http, or with an s for TLS.
func Addresses(addresses ...string) Option { return func(c *Client) { c.addresses = addresses } }

// TLS has the client speak TLS, as a cluster with credentials requires.
func TLS(config *tls.Config) Option { return func(c *Client) { c.tls = config } }

// Token has the client act with the rights of a token from `leat token create`. It is never sent
// in the clear: without the TLS option, the cluster must have a CA that the system trusts.
func Token(token string) Option { return func(c *Client) { c.token = token } }

// Timeout is how long a node may be silent before the client leaves it, and how long a call
// waits for one that answers. The default is 30 seconds. Open downlinks wait for as long as it takes.
func Timeout(d time.Duration) Option { return func(c *Client) { c.timeout = d } }

// OnStatus is called with the cause when the connection is lost, and with nil once there is another
// and every downlink has caught up. The client waits for it, so it must not write, open or close anything.
func OnStatus(changed func(lost error)) Option { return func(c *Client) { c.onStatus = changed } }

// Connect returns a client once a node has answered, or ErrUnavailable once each has been tried.
func Connect(ctx context.Context, options ...Option) (*Client, error) {
	c := &Client{
		dialer: dialer{timeout: defaultTimeout}, onStatus: func(error) {},
		work: wire.NewSignal(), lanes: map[address]*lane{}, unsettled: map[address]struct{}{},
	}
	for _, option := range options {
		option(c)
	}
	if err := c.prepare(); err != nil {
		return nil, err
	}
	socket, err := c.dial(ctx)
	if err != nil {
		return nil, err
	}
	c.life, c.end = context.WithCancelCause(context.Background())
	c.running.Go(func() { c.end(c.run(socket)) })
	return c, nil
}

// Close ends the client and its downlinks. It does not wait for writes that have yet to return.
func (c *Client) Close() error {
	c.end(ErrClosed)
	c.running.Wait()
	return nil
}

// Command gives bodies to a lane of any kind, in order, and returns once all are stored. They
// travel together, so many in one call are far quicker than a call for each. If it fails, the
// first few may have been stored.
func (c *Client) Command(ctx context.Context, node, lane string, bodies ...any) error {
	r := newRequest(address{node, lane})
	for _, body := range bodies {
		v, err := encode(body)
		if err != nil {
			return err
		}
		r.add(v)
	}
	return c.do(ctx, r)
}
