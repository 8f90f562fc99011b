package sc_test

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"sync"
	"syscall"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/test/bufconn"

	"github.com/leatstream/leat/internal/auth"
	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/sc/link"
)

// newNode describes node 1 with both roles, and any other as an SPU.
func newNode(id int32, incarnation int64) *leatv1.Node {
	node := &leatv1.Node{
		Id: id, Address: fmt.Sprint("node", id), FolderId: fmt.Sprint("folder", id), Incarnation: incarnation,
		Roles: []leatv1.Role{leatv1.Role_ROLE_SPU},
	}
	if id == 1 {
		node.Roles = append(node.Roles, leatv1.Role_ROLE_SC)
	}
	return node
}

// machines are nodes that only send pulses, on a network in memory.
type machines struct {
	t       testing.TB
	running sync.Map // a *machine for each address
}

type machine struct {
	port   *bufconn.Listener // nil if it is cut off
	server *grpc.Server
}

func (m *machines) dial(ctx context.Context, address string) (net.Conn, error) {
	found, ok := m.running.Load(address)
	if !ok {
		return nil, syscall.ECONNREFUSED
	}
	if port := found.(*machine).port; port != nil {
		return port.DialContext(ctx)
	}
	return nil, syscall.EHOSTUNREACH
}

type nodeStream struct{ grpc.ServerStream }

func (s nodeStream) Context() context.Context {
	return auth.WithPrincipal(s.ServerStream.Context(), auth.Anyone())
}

// run puts a node at its address, in the place of any other.
func (m *machines) run(node *leatv1.Node) {
	server := wire.NewServer(new(wire.Pool), grpc.StreamInterceptor(
		func(service any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, handle grpc.StreamHandler) error {
			return handle(service, nodeStream{stream})
		}))
	leatv1.RegisterPresenceServer(server, link.NewBeacon(&leatv1.Introduction{Node: node}, slog.Default()))
	port := bufconn.Listen(4 << 10)
	go func() { _ = server.Serve(port) }()
	m.t.Cleanup(server.Stop)
	stop(m.running.Swap(node.GetAddress(), &machine{port, server}))
}

func (m *machines) kill(id int32) { stop(m.running.LoadAndDelete(newNode(id, 0).GetAddress())) }

func (m *machines) cutOff(id int32) { stop(m.running.Swap(newNode(id, 0).GetAddress(), new(machine))) }

func stop(old any, found bool) {
	if found && old.(*machine).server != nil {
		old.(*machine).server.Stop()
	}
}
