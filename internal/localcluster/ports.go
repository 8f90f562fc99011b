package localcluster

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"syscall"
)

const (
	defaultPort     = 9003
	defaultHTTPPort = 9001
)

// Ports are the ports that a user asks for. Zero is any that is free, and nil
// is what the cluster had before, or else the default.
type Ports struct{ GRPC, HTTP *int }

func (p Ports) applyTo(n *node) {
	if p.GRPC != nil {
		n.Port = *p.GRPC
		if n.Port == 0 {
			n.HTTPPort = 0
		}
	}
	if p.HTTP != nil {
		n.HTTPPort = *p.HTTP
	}
}

// metBy reports whether a node that listens at addresses has the ports.
func (p Ports) metBy(addresses Addresses) bool {
	met := func(port *int, address string) bool { return port == nil || *port == 0 || *port == portOf(address) }
	return met(p.GRPC, addresses.Addr) && met(p.HTTP, addresses.HTTP)
}

// chooseAddresses returns where a stopped node should listen.
func (n *node) chooseAddresses() (Addresses, error) {
	if n.Port != 0 && n.Port == n.HTTPPort {
		return Addresses{}, fmt.Errorf("--port and --http-port cannot both be %d; change one", n.Port)
	}
	addr, err := chooseAddress(n.Port, n.Addr, "--port")
	if err != nil {
		return Addresses{}, err
	}
	http, err := chooseAddress(n.HTTPPort, n.HTTP, "--http-port")
	return Addresses{addr, http}, err
}

// chooseAddress prefers the last port to any other, so that clients find the node again.
func chooseAddress(port int, last, flag string) (string, error) {
	if port == 0 {
		if port = portOf(last); probe(port) != nil {
			port = 0
		}
		return loopback(port), nil
	}
	err := probe(port)
	if errors.Is(err, syscall.EADDRINUSE) {
		err = fmt.Errorf("port %d is in use; stop what is using it, or choose another with `leat cluster start %s N` (0 picks a free one)", port, flag)
	}
	return loopback(port), err
}

func probe(port int) error {
	listener, err := net.Listen("tcp", loopback(port))
	if err != nil {
		return err
	}
	return listener.Close()
}

func loopback(port int) string { return "127.0.0.1:" + strconv.Itoa(port) }

// portOf returns zero for a node that has never listened.
func portOf(address string) int {
	parsed, _ := netip.ParseAddrPort(address)
	return int(parsed.Port())
}
