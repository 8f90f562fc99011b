package localcluster

import (
	"errors"
	"fmt"
	"math"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"syscall"
)

const (
	defaultPort     = 9003
	defaultHTTPPort = 9001
)

// Ports are the ports that a user asks for the first node. Zero is any that is
// free, and nil is what the cluster had before, or else the default.
type Ports struct{ GRPC, HTTP *int }

// setPorts takes in a user's wishes. Only a stopped cluster can change its ports.
func (c *Cluster) setPorts(ports Ports, running bool) error {
	first := c.members()[0]
	differs := func(port *int, asked int, address string) bool {
		return port != nil && *port != 0 && *port != asked && *port != portOf(address)
	}
	newGRPC, newHTTP := differs(ports.GRPC, first.Port, first.Addr), differs(ports.HTTP, first.HTTPPort, first.HTTP)
	switch {
	case newGRPC && c.isPinned(first):
		return fmt.Errorf("the local cluster's controllers know each other by their ports, from %d, which cannot change; leave out --port, or start afresh with `leat cluster delete`", portOf(first.Addr))
	case running && (newGRPC || newHTTP):
		return fmt.Errorf("the local cluster is already running at %s, with HTTP at %s; to change its ports, run `leat cluster shutdown` first", first.Addr, first.HTTP)
	case running:
		return nil
	}
	for _, n := range c.nodes {
		if ports.GRPC != nil {
			if n.Port = *ports.GRPC; n.Port == 0 {
				n.HTTPPort = 0
			}
		}
		if ports.HTTP != nil {
			n.HTTPPort = *ports.HTTP
		}
		if newGRPC {
			n.Addr = ""
		}
		if newHTTP {
			n.HTTP = ""
		}
	}
	if first.Port != 0 && first.Port == first.HTTPPort {
		return fmt.Errorf("--port and --http-port cannot both be %d; change one", first.Port)
	}
	return nil
}

// isPinned reports whether other controllers may need the node's address to form a quorum.
func (c *Cluster) isPinned(n *node) bool {
	founded := filter(c.controllers(), func(n *node) bool { return !n.New && n.Addr != "" })
	return len(founded) > 1 && slices.Contains(founded, n)
}

// A socket is one of a stopped node's two ports.
type socket struct {
	node    *node
	address *string
	asked   int
	flag    string
}

// chooseAddresses gives stopped nodes their addresses, since each must know the
// others' before it starts. It prefers a node's last ports to any others, so
// that clients find it again.
func (c *Cluster) chooseAddresses(stopped []*node) error {
	var sockets, unplaced []socket
	for _, n := range stopped {
		sockets = append(sockets, socket{n, &n.Addr, n.Port, "--port"})
	}
	for _, n := range stopped {
		sockets = append(sockets, socket{n, &n.HTTP, n.HTTPPort, "--http-port"})
	}
	var held reservations
	defer held.release()
	for _, s := range sockets {
		port, chosen := portOf(*s.address), s.node.ID == 1 && s.asked != 0
		if port == 0 && chosen {
			port = s.asked
		}
		if port == 0 {
			unplaced = append(unplaced, s)
			continue
		}
		switch err := held.reserve(port, s.address); {
		case err == nil:
		case !errors.Is(err, syscall.EADDRINUSE):
			return err
		case s.address == &s.node.Addr && c.isPinned(s.node):
			return fmt.Errorf("port %d, where the other controllers look for node %d, is in use; stop what is using it", port, s.node.ID)
		case chosen:
			return fmt.Errorf("port %d is in use; stop what is using it, or choose another with `leat cluster start %s N` (0 picks a free one)", port, s.flag)
		default:
			unplaced = append(unplaced, s)
		}
	}
	for _, s := range unplaced {
		if err := held.reserveFrom(s.asked, s.address); err != nil {
			return fmt.Errorf("there is no port for node %d: %w", s.node.ID, err)
		}
	}
	return nil
}

// reservations hold the ports that are chosen, so that none is chosen twice.
type reservations []net.Listener

func (r *reservations) reserve(port int, address *string) error {
	listener, err := net.Listen("tcp", loopback(port))
	if err == nil {
		*r, *address = append(*r, listener), listener.Addr().String()
	}
	return err
}

// reserveFrom takes the first free port, counting up.
func (r *reservations) reserveFrom(port int, address *string) error {
	for ; ; port++ {
		if err := r.reserve(port, address); !errors.Is(err, syscall.EADDRINUSE) || port == 0 || port == math.MaxUint16 {
			return err
		}
	}
}

func (r *reservations) release() {
	for _, listener := range *r {
		listener.Close()
	}
}

func loopback(port int) string { return "127.0.0.1:" + strconv.Itoa(port) }

// portOf returns zero for a node that has never listened.
func portOf(address string) int {
	parsed, _ := netip.ParseAddrPort(address)
	return int(parsed.Port())
}
