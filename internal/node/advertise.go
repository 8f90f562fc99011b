package node

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/leatstream/leat/internal/config"
)

const lookupTimeout = 2 * time.Second

// chooseAddresses settles what others are told to dial, for ports that are bound.
func (n *Node) chooseAddresses(ctx context.Context, grpcPort, httpPort net.Addr) (err error) {
	if n.addr = n.cfg.Advertise; n.addr == "" {
		host, port := split(grpcPort.String())
		switch asTyped, _ := split(n.cfg.Listen); {
		case n.canAdvertise(host):
		case n.credentials == nil:
			host, err = os.Hostname()
		case n.covers(asTyped):
			host = asTyped
		case !net.ParseIP(host).IsLoopback():
			host, err = n.certifiedHost(ctx, port)
		}
		if err != nil {
			return err
		}
		n.addr = net.JoinHostPort(host, port)
	}
	advertised, _, err := net.SplitHostPort(n.addr)
	if err != nil {
		return fmt.Errorf("cannot advertise %q: %w", n.addr, err)
	}
	host, port := split(httpPort.String())
	if grpcHost, _ := split(grpcPort.String()); net.ParseIP(host).IsUnspecified() || host == grpcHost && !n.canAdvertise(host) {
		host = advertised
	}
	n.httpAddr = net.JoinHostPort(host, port)
	return nil
}

// canAdvertise reports whether the host that a port is bound to will do as it is.
func (n *Node) canAdvertise(host string) bool {
	return !net.ParseIP(host).IsUnspecified() && (n.credentials == nil || n.covers(host))
}

func (n *Node) covers(host string) bool {
	return n.credentials.Certificate().VerifyHostname(host) == nil
}

// certifiedHost finds the node's name among those that its certificate covers. Several
// nodes may share a certificate, and a load balancer's name may be in it.
func (n *Node) certifiedHost(ctx context.Context, port string) (string, error) {
	var hosts []string
	for _, peer := range n.cfg.Peers {
		if host, peerPort := split(peer); peerPort == port && n.covers(host) {
			hosts = append(hosts, host)
		}
	}
	certified := config.HostsOf(n.credentials.Certificate())
	if hosts == nil {
		hosts = slices.DeleteFunc(slices.Clone(certified), namesLoopbackHost)
	}
	if len(hosts) == 0 {
		hosts = certified
	}
	hosts = slices.DeleteFunc(hosts, func(host string) bool { return strings.HasPrefix(host, "*") })
	for _, host := range hosts {
		if leadsHere(ctx, host) {
			return host, nil
		}
	}
	if len(hosts) != 1 {
		return "", fmt.Errorf("cannot tell from the certificate in %s where others reach this node; pass --advertise HOST:%s", n.credentials.Dir(), port)
	}
	n.cfg.Logger.Warn("advertising the certificate's host, which is not an address of this machine; "+
		"that is right behind NAT, and wrong if these are another node's credentials", "host", hosts[0], "dir", n.credentials.Dir())
	return hosts[0], nil
}

func namesLoopbackHost(host string) bool { return namesLoopback(net.JoinHostPort(host, "0")) }

// leadsHere reports whether every address of a host is one of this machine's.
func leadsHere(ctx context.Context, host string) bool {
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	ips, err := net.DefaultResolver.LookupNetIP(ctx, "ip", host)
	own, _ := net.InterfaceAddrs() // without them, only loopback is known to be here
	return err == nil && !slices.ContainsFunc(ips, func(ip netip.Addr) bool {
		return !ip.IsLoopback() && !slices.ContainsFunc(own, func(address net.Addr) bool {
			network, ok := address.(*net.IPNet)
			return ok && network.IP.Equal(ip.AsSlice())
		})
	})
}

// warnOfUncoveredAddresses does not refuse them: nodes check no names, and a client may expect another.
func (n *Node) warnOfUncoveredAddresses() {
	for _, address := range []string{n.addr, n.httpAddr} {
		if host, _ := split(address); !n.covers(host) {
			n.cfg.Logger.Warn("the certificate does not cover an advertised address, so clients will refuse it; use this node's own credentials, or change --advertise",
				"address", address, "covered", strings.Join(config.HostsOf(n.credentials.Certificate()), ","), "dir", n.credentials.Dir())
			return
		}
	}
}

// split takes apart an address that is known to be HOST:PORT.
func split(address string) (host, port string) {
	host, port, _ = net.SplitHostPort(address)
	return host, port
}
