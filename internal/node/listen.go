package node

import (
	"context"
	"errors"
	"fmt"
	"net"
)

// listen opens a port, which only this machine can reach unless the config says otherwise.
func (n *Node) listen(ctx context.Context, address string) (net.Listener, error) {
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("cannot listen on %q: %w", address, err)
	}
	if !resolved.IP.IsLoopback() && !n.cfg.Insecure && n.credentials == nil {
		return nil, fmt.Errorf("%q would let other machines in without credentials: use a loopback address, --credentials or --insecure", address)
	}
	listener, err := n.cfg.Listener(ctx, resolved.String())
	if err != nil {
		return nil, err
	}
	n.onClose(func() error {
		if err := listener.Close(); !errors.Is(err, net.ErrClosed) {
			return err
		}
		return nil // its server has closed it
	})
	return listener, nil
}

func (n *Node) openPorts(ctx context.Context) (grpcPort net.Listener, err error) {
	if grpcPort, err = n.listen(ctx, n.cfg.Listen); err != nil {
		return nil, err
	}
	httpPort, err := n.listen(ctx, n.cfg.HTTP)
	if err != nil {
		return nil, err
	}
	if err := n.chooseAddresses(ctx, grpcPort.Addr(), httpPort.Addr()); err != nil {
		return nil, err
	}
	n.serveHTTP(n.guard.HTTPPort(httpPort)) // early, so that probes are answered during a long recovery
	return grpcPort, nil
}
