// Package faultnet is loopback TCP that a test can split, heal and break.
//
// A split acts as a firewall that drops packets does: dials hang, and what is
// sent, the end of a connection included, arrives only once the split has healed.
// Connections that no Host has dialled are never split.
package faultnet

import (
	"errors"
	"sync"

	"github.com/leatstream/leat/internal/wire"
)

// A Network joins hosts. The zero value is ready to use.
type Network struct {
	mu      sync.Mutex       // also guards every Host, port and conn
	ports   map[string]*port // by address
	callers map[socket]*Host // of connections whose accepting end has yet to ask
	blocked map[path]bool
	healed  wire.Broadcast
}

// A path is one direction between two hosts. A nil end stands for every other host.
type path struct{ from, to *Host }

// A socket names a connection by the addresses of its ends.
type socket struct{ caller, port string }

// Block holds back what from sends to to, and leaves the other direction open.
func (n *Network) Block(from, to *Host) { n.block(path{from, to}) }

// Split holds back what two hosts send to each other.
func (n *Network) Split(a, b *Host) { n.block(path{a, b}, path{b, a}) }

// Isolate splits a host from every other.
func (n *Network) Isolate(h *Host) { n.Split(h, nil) }

func (n *Network) block(paths ...path) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, p := range paths {
		put(&n.blocked, p, true)
	}
}

// Heal ends every split.
func (n *Network) Heal() {
	n.mu.Lock()
	defer n.mu.Unlock()
	clear(n.blocked)
	n.healed.Wake()
}

// Joined reports whether two hosts hear each other.
func (n *Network) Joined(a, b *Host) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.openLocked(a, b) && n.openLocked(b, a)
}

func (n *Network) openLocked(from, to *Host) bool {
	if len(n.blocked) == 0 || from == to || from == nil || to == nil {
		return true
	}
	return !n.blocked[path{from, to}] && !n.blocked[path{from, nil}] && !n.blocked[path{nil, to}]
}

// await returns once a path is open, or reports false if done is closed first.
func (n *Network) await(from, to *Host, done <-chan struct{}) bool {
	for {
		n.mu.Lock()
		if n.openLocked(from, to) {
			n.mu.Unlock()
			return true
		}
		healed := n.healed.Next()
		n.mu.Unlock()
		select {
		case <-healed:
		case <-done:
			return false
		}
	}
}

// Close frees every port.
func (n *Network) Close() (err error) {
	n.mu.Lock()
	ports := n.ports
	n.ports = nil
	n.mu.Unlock()
	for _, p := range ports {
		err = errors.Join(err, p.free())
	}
	return err
}

func put[K comparable, V any](m *map[K]V, key K, value V) {
	if *m == nil {
		*m = map[K]V{}
	}
	(*m)[key] = value
}
