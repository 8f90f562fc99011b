// Package wire is how leat speaks gRPC: its codec, buffer pool, connection
// settings, errors and retries.
package wire

import (
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/experimental"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/mem"
)

const (
	// MaxMessageSize fits the largest batch, its envelope and, in a transformed
	// reply, an accumulator as large again.
	MaxMessageSize = 192 << 20
	// MaxRequestSize fits the largest batch and its envelope.
	MaxRequestSize = 66 << 20
	// MaxModuleSize is the largest SmartModule that a request may carry.
	MaxModuleSize = 16 << 20
	// MaxStreams is how many calls one connection may have open.
	MaxStreams = 4096

	// NameLease is how long a client may take it that a name still stands for the topic
	// that a controller said. Creating a namesake takes at least as long, if need be.
	NameLease = time.Second

	// ClusterKey is the metadata that says which cluster an admin call is meant for.
	ClusterKey = "leat-cluster"

	// windowSize is also what a stream that is not being read can hold.
	windowSize = 4 << 20

	pingInterval = 10 * time.Second // the least that gRPC allows a client
	pingTimeout  = 10 * time.Second
)

// Dial returns a connection to a node. It connects when first used, and again
// whenever it has to. It is plain TCP unless more has a Transport.
func Dial(address string, dial Dialer, pool mem.BufferPool, more ...grpc.DialOption) (*grpc.ClientConn, error) {
	return grpc.NewClient("passthrough:///"+address, append([]grpc.DialOption{
		grpc.WithContextDialer(dial),
		grpc.WithTransportCredentials(Transport(nil)),
		grpc.WithDefaultCallOptions(grpc.ForceCodecV2(codec{}), grpc.MaxCallRecvMsgSize(MaxMessageSize)),
		experimental.WithBufferPool(pool),
		grpc.WithStaticStreamWindowSize(windowSize),
		grpc.WithStaticConnWindowSize(4 * windowSize),
		grpc.WithReadBufferSize(socketBufferSize),
		grpc.WithWriteBufferSize(socketBufferSize),
		grpc.WithDisableRetry(),
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: pingInterval, Timeout: pingTimeout}),
		grpc.WithConnectParams(grpc.ConnectParams{
			Backoff:           backoff.Config{BaseDelay: 20 * time.Millisecond, Multiplier: 1.5, Jitter: 0.2, MaxDelay: 500 * time.Millisecond},
			MinConnectTimeout: 2 * time.Second,
		}),
	}, more...)...)
}

// NewServer returns a server whose Stop waits for its handlers. More beats its own settings.
func NewServer(pool mem.BufferPool, more ...grpc.ServerOption) *grpc.Server {
	return grpc.NewServer(append([]grpc.ServerOption{
		grpc.ForceServerCodecV2(codec{}),
		grpc.MaxRecvMsgSize(MaxRequestSize),
		grpc.MaxConcurrentStreams(MaxStreams),
		experimental.BufferPool(pool),
		grpc.StaticStreamWindowSize(windowSize),
		grpc.StaticConnWindowSize(4 * windowSize),
		grpc.ReadBufferSize(socketBufferSize),
		grpc.WriteBufferSize(socketBufferSize),
		CloseIdleAfter(0),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: pingInterval / 2, PermitWithoutStream: true}),
		grpc.WaitForHandlers(true),
	}, more...)...)
}

// CloseIdleAfter has a server ping its clients, and part with those that have had no call
// for so long, or never for zero.
func CloseIdleAfter(idle time.Duration) grpc.ServerOption {
	return grpc.KeepaliveParams(keepalive.ServerParameters{Time: 6 * pingInterval, Timeout: 6 * pingTimeout, MaxConnectionIdle: idle})
}
