// Package testcluster runs real nodes in one process, on a network that can fail.
// It is what leattest and nodetest have in common.
package testcluster

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/credentials"
	"github.com/leatstream/leat/internal/faultnet"
	"github.com/leatstream/leat/internal/node"
	"github.com/leatstream/leat/internal/transform/wasm"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

// Engine lets all the nodes of a test binary compile each module once.
var Engine = sync.OnceValue(func() *wasm.Engine { return wasm.New(wasm.Limits{}) })

// A Cluster is a fixed set of members, with IDs from 1.
type Cluster struct {
	Network *faultnet.Network
	// Clients is the host that the cluster's clients are on.
	Clients *faultnet.Host
	Members []*Member
	*Observer

	// Authority, Roots and AdminToken are set by Secure.
	AdminToken string
	Authority  *credentials.Authority
	Roots      *tls.Config
	access     []client.Option
}

// DefaultRoles are those of `leat cluster start`: every node is an SPU, and the
// first three, or the first of fewer, are controllers too.
func DefaultRoles(nodes int) [][]leatv1.Role {
	roles := make([][]leatv1.Role, nodes)
	for i := range roles {
		if i == 0 || nodes >= 3 && i < 3 {
			roles[i] = append(roles[i], leatv1.Role_ROLE_SC)
		}
		roles[i] = append(roles[i], leatv1.Role_ROLE_SPU)
	}
	return roles
}

// New returns a cluster with a member for each set of roles, none of them started.
// Their configs lack a data folder.
func New(ctx context.Context, roles [][]leatv1.Role) (c *Cluster, err error) {
	network := new(faultnet.Network)
	c = &Cluster{Network: network, Clients: network.NewHost()}
	var controllers []string
	for i, roles := range roles {
		host := network.NewHost()
		listen, listenErr := host.Reserve(ctx)
		http, httpErr := host.Reserve(ctx)
		if err := errors.Join(listenErr, httpErr); err != nil {
			return nil, errors.Join(err, network.Close())
		}
		m := &Member{Host: host, Config: node.Config{
			ID: int32(i + 1), Roles: roles, Listen: listen, HTTP: http, Listener: host.Listen, Dialer: host.Dial, Engine: Engine(),
		}}
		if m.controls() {
			controllers = append(controllers, listen)
		}
		c.Members = append(c.Members, m)
	}
	if len(roles) > 1 {
		for _, m := range c.Members {
			m.Config.Peers = controllers
		}
	}
	if c.Observer, err = NewObserver(c.Addrs(), network.NewHost().Dial); err != nil {
		return nil, errors.Join(err, network.Close())
	}
	return c, nil
}

// Addrs are the members' gRPC addresses, in order of ID.
func (c *Cluster) Addrs() (addresses []string) {
	for _, m := range c.Members {
		addresses = append(addresses, m.Config.Listen)
	}
	return addresses
}

// Reachable reports whether there is a member with this ID, up and not split from Clients.
func (c *Cluster) Reachable(id int) bool {
	return 1 <= id && id <= len(c.Members) && c.Members[id-1].Up() && c.Network.Joined(c.Clients, c.Members[id-1].Host)
}

// Connect returns a client on the host Clients. By default it knows every address.
func (c *Cluster) Connect(ctx context.Context, options ...client.Option) (*client.Client, error) {
	return client.Connect(ctx, slices.Concat([]client.Option{client.Addresses(c.Addrs()...), client.Dialer(c.Clients.Dial), client.TLS(nil), client.Token("")}, c.access, options)...)
}

// Start launches members, and then waits for every member that is starting and can
// finish. One that cannot reach a quorum goes on starting in the background.
func (c *Cluster) Start(ctx context.Context, members ...*Member) error {
	for _, m := range members {
		m.Launch()
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	var waiting sync.WaitGroup
	for _, m := range c.Members {
		if !c.reachesQuorum(m) {
			continue
		}
		waiting.Go(func() {
			if err := m.await(ctx); err != nil {
				cancel(fmt.Errorf("starting node %d: %w", m.Config.ID, err)) // the others may be waiting for this one
			}
		})
	}
	waiting.Wait()
	return context.Cause(ctx)
}

func (c *Cluster) reachesQuorum(m *Member) bool {
	controllers, reached := 0, 0
	for _, other := range c.Members {
		if other.controls() {
			controllers++
			if other.Up() && c.Network.Joined(m.Host, other.Host) {
				reached++
			}
		}
	}
	return reached > controllers/2
}

// Close kills every member, and frees the ports.
func (c *Cluster) Close() error {
	errs := make([]error, len(c.Members))
	var stopping sync.WaitGroup
	for i, m := range c.Members { // all at once, or the last would log the others' failure
		stopping.Go(func() { errs[i] = m.end((*node.Node).Kill) })
	}
	stopping.Wait()
	return errors.Join(append(errs, c.Observer.Close(), c.Network.Close())...)
}
