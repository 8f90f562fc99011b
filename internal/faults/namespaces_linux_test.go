//go:build interop || soak

package faults

import (
	"flag"
	"fmt"
	"net"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/leatstream/leat/internal/nodetest"
)

const (
	// insideVariable marks the process that inOwnNetwork has started.
	insideVariable = "FAULTS_IN_OWN_NETWORK"
	// hub is the number of the host that has the bridge and the clients.
	hub = 254
)

// inOwnNetwork runs a test in a new process with an empty network namespace, so that
// the machine's own network and firewall are never touched.
func inOwnNetwork(t *testing.T, test func()) {
	t.Helper()
	if os.Getenv(insideVariable) != "" {
		interfaces, err := net.Interfaces()
		for _, i := range interfaces {
			if i.Flags&net.FlagUp != 0 {
				err = fmt.Errorf("%s is set, but this network is in use: %s is up", insideVariable, i.Name)
			}
		}
		if err != nil {
			t.Fatal(err)
		}
		test()
		return
	}
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	only := "^" + strings.ReplaceAll(regexp.QuoteMeta(t.Name()), "/", "$/^") + "$"
	cmd := child(self, "-test.v", "-test.run="+only)
	flag.Visit(func(f *flag.Flag) {
		if !strings.HasPrefix(f.Name, "test.") {
			cmd.Args = append(cmd.Args, "-"+f.Name+"="+f.Value.String())
		}
	})
	cmd.Env = append(os.Environ(), insideVariable+"=1", "PATH="+os.Getenv("PATH")+":/usr/sbin:/sbin")
	cmd.Stdout = t.Output()
	cmd.Stderr = cmd.Stdout
	cmd.SysProcAttr.Cloneflags = syscall.CLONE_NEWNET
	if os.Geteuid() != 0 {
		cmd.SysProcAttr.Cloneflags |= syscall.CLONE_NEWUSER
		cmd.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}}
		cmd.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}}
	}
	if err := cmd.Run(); err != nil {
		t.Fatalf("in a network namespace, which needs root or user namespaces: %v", err)
	}
}

// namespaces is a system of processes, each in a network namespace of its own on a
// bridge in this process's, with nftables between them.
type namespaces struct {
	*processes
	guard  nodetest.Guard
	enters map[int][]string // what a command line begins with, by host
}

// ip is from a range that is reserved for documentation.
func ip(host int) string { return fmt.Sprintf("192.0.2.%d", host) }

// startNamespaces must be called inOwnNetwork.
func startNamespaces(t *testing.T, guard nodetest.Guard, nodes int) *namespaces {
	t.Helper()
	n, sites := layOutNamespaces(t, guard, nodes)
	n.processes = startProcesses(t, guard, sites)
	return n
}

// layOutNamespaces makes the network, and starts no node.
func layOutNamespaces(t *testing.T, guard nodetest.Guard, nodes int) (*namespaces, []site) {
	t.Helper()
	n := &namespaces{guard: guard, enters: map[int][]string{hub: nil}}
	n.run(hub, "ip link add hub type bridge")
	n.setUp(hub, "hub")
	var sites []site
	for id := 1; id <= nodes; id++ {
		holder := child("sleep", "infinity") // keeps the namespace while the node is down
		holder.SysProcAttr.Cloneflags = syscall.CLONE_NEWNET
		guard.Must(holder.Start())
		t.Cleanup(func() { _, _ = holder.Process.Kill(), holder.Wait() })
		n.enters[id] = []string{"nsenter", "--net", "--target", strconv.Itoa(holder.Process.Pid)}
		n.run(hub, "ip link add node%d up master hub type veth peer name eth0 netns %d", id, holder.Process.Pid)
		n.setUp(id, "eth0")
		sites = append(sites, site{address: ip(id) + ":9003", enter: n.enters[id], flags: []string{"--insecure"}})
	}
	return n, sites
}

func (n *namespaces) setUp(host int, device string) {
	n.run(host, "ip address add %s/24 dev %s", ip(host), device)
	n.run(host, "ip link set %s up", device)
	n.run(host, "ip link set lo up")
	n.run(host, "nft add table ip faults")
	n.run(host, "nft add chain ip faults input { type filter hook input priority 0 ; }")
}

func (n *namespaces) run(host int, format string, args ...any) {
	cmd := child(slices.Concat(n.enters[host], strings.Fields(fmt.Sprintf(format, args...)))...)
	if output, err := cmd.CombinedOutput(); err != nil {
		n.guard.Must(fmt.Errorf("%s, which needs iproute2, nftables and nsenter: %w\n%s", cmd, err, output))
	}
}

// Block drops packets where they arrive, since a sender would be told of its own rule.
func (n *namespaces) Block(from, to int) {
	n.run(to, "nft add rule ip faults input ip saddr %s drop", ip(from))
}

func (n *namespaces) Split(a, b int) {
	n.Block(a, b)
	n.Block(b, a)
}

func (n *namespaces) Isolate(id int) {
	n.run(id, "nft add rule ip faults input iifname eth0 drop")
	for host := range n.enters {
		if host != id {
			n.Block(id, host)
		}
	}
}

// Reset has a node's kernel answer all that arrives by breaking its connection.
func (n *namespaces) Reset(id int) {
	n.run(id, "nft add rule ip faults input iifname eth0 ip protocol tcp reject with tcp reset")
}

func (n *namespaces) Heal() {
	for host := range n.enters {
		n.run(host, "nft flush chain ip faults input")
	}
}
