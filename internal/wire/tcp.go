package wire

import (
	"context"
	"net"
	"net/netip"
	"syscall"
)

// A Dialer opens a connection to a node's gRPC port.
type Dialer func(ctx context.Context, address string) (net.Conn, error)

// DialTCP is the Dialer of real networks.
func DialTCP(ctx context.Context, address string) (net.Conn, error) {
	return (&net.Dialer{Control: tuneSocket}).DialContext(ctx, "tcp", address)
}

// ListenTCP opens a port on a real network.
func ListenTCP(ctx context.Context, address string) (net.Listener, error) {
	return (&net.ListenConfig{Control: tuneSocket}).Listen(ctx, "tcp", address)
}

// tuneSocket turns pacing off on loopback, which has no link to be gentle with.
// Where a machine's default is BBR, its timers cost a quarter of the throughput.
func tuneSocket(_, address string, socket syscall.RawConn) error {
	if parsed, err := netip.ParseAddrPort(address); err != nil || !parsed.Addr().IsLoopback() {
		return nil
	}
	return socket.Control(stopPacing)
}
