package node

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"slices"

	"google.golang.org/grpc/mem"

	"github.com/leatstream/leat/internal/avro/schemas"
	"github.com/leatstream/leat/internal/limit"
	"github.com/leatstream/leat/internal/service"
	"github.com/leatstream/leat/internal/transform"
	"github.com/leatstream/leat/internal/transform/wasm"
	"github.com/leatstream/leat/internal/version"
	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/storage"
)

// Config is everything that a node touches. It has no globals, so many nodes
// can share a process and tests can hand in faulty parts.
type Config struct {
	// ID, if set, must be that of the data folder. Without it the cluster chooses
	// one for a new folder.
	ID      int32
	DataDir string
	// Roles default to those of the data folder, and to both for a new one.
	Roles []leatv1.Role
	// Peers are the nodes that found a cluster together: the same list on each, which
	// may include the node itself. Join is any node of a cluster that exists. With
	// neither, a new folder founds a cluster of its own.
	Peers []string
	Join  string
	// Listen and HTTP are the HOST:PORT of the gRPC and HTTP ports. Port 0 picks
	// a free one.
	Listen, HTTP string
	// Advertise is where others reach the gRPC port, if not at Listen.
	Advertise string
	// Credentials is the folder of the node's certificate. With it both ports speak
	// only TLS, and callers need a token.
	Credentials string
	// Insecure allows addresses that other machines can reach, without Credentials.
	Insecure bool
	// AllowedOrigins are the other sites whose pages may reach lanes, as config.ParseOrigin spells them.
	AllowedOrigins []string
	// AcceptJournalLoss starts on a journal that is too damaged to say what it held.
	AcceptJournalLoss bool

	// Registries are the schema registries outside the cluster that chains may use.
	Registries *schemas.Outside

	// Limits bound what callers may ask of the node.
	Limits limit.Limits

	// Services run beside the core, on its two ports.
	Services []service.Service

	// The rest default to the real thing.

	Logger *slog.Logger
	// Version is what the node tells the others that it runs.
	Version *leatv1.Version
	// FS holds the identity file and the logs. The lock is always a real file.
	FS storage.FS
	// Listener opens a port.
	Listener func(ctx context.Context, address string) (net.Listener, error)
	Dialer   wire.Dialer
	Pool     mem.BufferPool
	Engine   transform.Engine
}

func (c Config) check() error {
	switch {
	case c.DataDir == "":
		return errors.New("a node needs a data folder")
	case c.Insecure && c.Credentials != "":
		return errors.New("a node takes --credentials or --insecure, not both")
	case c.ID < 0:
		return fmt.Errorf("a node's ID must be above zero, not %d", c.ID)
	case len(c.Peers) > 0 && c.Join != "":
		return errors.New("a node takes --peers or --join, not both")
	case slices.ContainsFunc(c.Roles, func(role leatv1.Role) bool { return role != roleSC && role != roleSPU }):
		return errors.New("a node's roles are sc, spu or both")
	}
	for _, address := range c.seeds() {
		if _, _, err := net.SplitHostPort(address); err != nil {
			return fmt.Errorf("cannot look for a node at %q: %w", address, err)
		}
	}
	return nil
}

// seeds are where a node is told to look for its cluster.
func (c Config) seeds() []string {
	if c.Join != "" {
		return []string{c.Join}
	}
	return c.Peers
}

func (c Config) withDefaults() Config {
	if c.Logger == nil {
		c.Logger = slog.New(slog.DiscardHandler)
	}
	if c.Version == nil {
		c.Version = version.Own()
	}
	if c.FS == nil {
		c.FS = storage.OS()
	}
	if c.Listener == nil {
		c.Listener = wire.ListenTCP
	}
	if c.Dialer == nil {
		c.Dialer = wire.DialTCP
	}
	if c.Pool == nil {
		c.Pool = new(wire.Pool)
	}
	if c.Engine == nil {
		c.Engine = wasm.New(wasm.Limits{})
	}
	return c
}
