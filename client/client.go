// Package client produces to, consumes from and manages a leat cluster.
//
// It is pure Go. A Client is safe to share, and makes any number of producers
// and consumers. They find their partitions' leaders, and reconnect and resume
// by themselves.
package client

import (
	"context"
	"errors"
	"net"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/connectivity"
	"google.golang.org/grpc/mem"

	"github.com/leatstream/leat/internal/budget"
	"github.com/leatstream/leat/internal/wire"
)

const defaultTimeout = 30 * time.Second

// A Client is a set of connections to one cluster.
type Client struct {
	nodes   directory
	cluster string // its ID, if Connect has learnt that
	dial    wire.Dialer
	security
	timeout time.Duration
	pool    mem.BufferPool

	checkValue ValueCheck // may be nil

	task     assignment
	headroom headroom
	shared   *budget.Clients // nil unless it runs inside a node

	// life ends at Close, and with it every goroutine in workers.
	life    context.Context
	end     context.CancelCauseFunc
	workers sync.WaitGroup

	mu    sync.Mutex
	conns map[string]*grpc.ClientConn

	watching sync.Mutex        // taken before mu
	watches  map[uint64]*watch // by topic ID
}

// An Option configures a Client.
type Option func(*Client)

// Addresses names nodes of the cluster, as HOST:PORT. Any one is enough: the
// client learns the others from it.
func Addresses(addresses ...string) Option {
	return func(c *Client) { c.nodes.seeds = addresses }
}

// Dialer replaces the function that opens connections.
func Dialer(dial func(ctx context.Context, address string) (net.Conn, error)) Option {
	return func(c *Client) { c.dial = dial }
}

// Timeout is how long a call, or a producer's partition, keeps trying without
// an answer before it fails. The default is 30 seconds.
func Timeout(d time.Duration) Option {
	return func(c *Client) { c.timeout = d }
}

// Timeout returns what the option of that name set, or its default.
func (c *Client) Timeout() time.Duration { return c.timeout }

// Connect returns a client once a node has answered, or ErrUnavailable within
// three seconds. What Addresses, TLS and Token leave open, it takes from LEAT_CLUSTER,
// LEAT_CA_CERT and LEAT_TOKEN, else from the current profile. A profile's CA and
// token go only with its own addresses.
func Connect(ctx context.Context, options ...Option) (*Client, error) {
	c := &Client{dial: wire.DialTCP, timeout: defaultTimeout, pool: new(wire.Pool), conns: map[string]*grpc.ClientConn{}, watches: map[uint64]*watch{}}
	c.shared = budget.ClientsOf(ctx)
	for _, option := range options {
		option(c)
	}
	if c.timeout <= 0 {
		return nil, wire.Invalid.Errorf("the timeout must be above zero, not %s", c.timeout)
	}
	if err := c.findSettings(); err != nil {
		return nil, err
	}
	c.life, c.end = context.WithCancelCause(context.Background())
	if err := c.findNode(ctx); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

// Close ends the client's producers and consumers, without flushing them, and
// closes its connections.
func (c *Client) Close() error {
	c.end(ErrClosed)
	c.mu.Lock()
	conns := c.conns
	c.conns = nil
	c.mu.Unlock()

	c.workers.Wait()
	var err error
	for _, conn := range conns {
		err = errors.Join(err, conn.Close())
	}
	return err
}

// spawn runs work until stop is called or the client is closed. Stop waits for it.
func (c *Client) spawn(work func(ctx context.Context)) (stop func()) {
	ctx, cancel := context.WithCancelCause(c.life)
	done := make(chan struct{})
	run := func() {
		defer close(done)
		work(ctx)
	}
	c.mu.Lock()
	if c.conns == nil {
		defer run() // ctx has ended, so this only cleans up
	} else {
		c.workers.Go(run)
	}
	c.mu.Unlock()
	return func() {
		cancel(ErrClosed)
		<-done
	}
}

func (c *Client) conn(address string) (*grpc.ClientConn, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.conns == nil {
		return nil, ErrClosed
	}
	if conn, ok := c.conns[address]; ok {
		return conn, nil
	}
	conn, err := wire.Dial(address, c.dial, c.pool,
		append(wire.DialWith(c.tls), grpc.WithUnaryInterceptor(c.nameCluster), grpc.WithPerRPCCredentials(c.token))...)
	if err == nil {
		c.conns[address] = conn
	}
	return conn, err
}

// redial drops a connection that is waiting to reconnect, so that its next user
// dials at once. gRPC's ResetConnectBackoff would race with the connection's start.
func (c *Client) redial(address string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if conn := c.conns[address]; conn != nil && conn.GetState() == connectivity.TransientFailure {
		delete(c.conns, address)
		_ = conn.Close() // it fails only if closed already
	}
}

// ClusterID returns the text that tells this cluster from all others. A recovery does not change it.
func (c *Client) ClusterID() string { return wire.FirstEra(c.cluster) }
