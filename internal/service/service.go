// Package service is how a node runs things that are not its core, such as the HTTP
// API. A service is an ordinary user of the client package. The clients that it can
// get are its callers', and one that reads agents' state, so it never has the node's rights.
package service

import (
	"context"
	"errors"
	"log/slog"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"google.golang.org/grpc"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/auth"
	"github.com/leatstream/leat/internal/avro/schemas"
	"github.com/leatstream/leat/internal/budget"
	"github.com/leatstream/leat/internal/task"
	"github.com/leatstream/leat/internal/transform"
	"github.com/leatstream/leat/internal/transform/catalog"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

// A Service registers its calls and routes with a node that is about to serve.
type Service func(*Host) error

// A Host is a node as its services see it.
type Host struct {
	// GRPC and Handle add to the node's two ports. A handler's context has its
	// caller, and ends when the caller's token is revoked. Each RPC and route needs a
	// line in internal/auth/rules.go, or a node with credentials refuses it.
	GRPC   grpc.ServiceRegistrar
	Handle func(pattern string, handler http.Handler)
	// Share is Handle for a route that is open to the pages that --allow-origin names.
	Share func(pattern string, handler http.Handler)
	// HandleSocket is Share for WebSocket upgrades at "/", which may have their token in
	// the query. Its operation is "GET /". The handler lasts as long as the socket.
	HandleSocket func(handler http.Handler)
	// WordErrors has write answer in place of WriteError where the node itself refuses a
	// request whose path begins with one of the segments, as it does with ErrNoRoute.
	WordErrors func(write func(http.ResponseWriter, error), segments ...string)

	// Definitions has the cluster count on this node to keep a copy of those of a kind, and
	// returns the way to ask for them.
	Definitions func(kind string) DefinitionSource
	// StateReader returns a client that may read the topics of agent types, and no others.
	// It fails until the node is ready. Close it when done.
	StateReader func(context.Context) (*client.Client, error)

	// Started is closed once the node is ready, which it may never be.
	Started <-chan struct{}
	// Draining ends, with the reason, when the node begins to stop. Work that has no end
	// of its own ends then; other requests get a few seconds more.
	Draining context.Context
	// Go runs work that outlasts a request, and ends soon after Draining.
	Go func(work func())

	// RunTasks has the node take on tasks of a kind.
	RunTasks func(task.Kind)

	Engine     transform.Engine
	Meters     *catalog.Meters  // for the chains that a service runs
	Cores      *transform.Cores // likewise
	Registries *schemas.Outside // likewise
	Logger     *slog.Logger
	Metrics    prometheus.Registerer

	// Requests is the budget behind Upload.
	Requests *budget.Budget
	// Memory is the size of each of the node's budgets.
	Memory int64

	*Callers
}

// UntilDraining returns a context for work that has no end of its own. Call end when done.
func (h *Host) UntilDraining(ctx context.Context) (_ context.Context, end context.CancelCauseFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(h.Draining, func() { cancel(context.Cause(h.Draining)) })
	return ctx, func(cause error) {
		stop()
		cancel(cause)
	}
}

// A DefinitionSource is Peer.SyncDefinitions for one node and kind.
type DefinitionSource func(ctx context.Context, version uint64, wait bool) (*leatv1.SyncDefinitionsResponse, error)

// Callers keeps clients and producers between their callers' requests.
type Callers struct {
	clients   *shelf[string, *client.Client]
	producers *shelf[producerKey, sharedProducer]
}

// AnyPartition asks for a producer that picks each record's partition.
const AnyPartition = -1

// A Target is what a producer is lent for.
type Target struct {
	Topic     string
	Partition int // or AnyPartition
	// ProducerID, if set, is that of the bundles. An ID has a producer of its own, so that a
	// sequence that is refused fails nobody else's records.
	ProducerID string
}

type producerKey struct {
	token string
	Target
}

type sharedProducer struct {
	*client.Producer
	releaseClient func()
}

// callsPerUser is about the most calls that one borrower of a client has open to a node.
const callsPerUser = 8

// NewCallers is given a way to connect that carries no credentials but the token. All its
// clients keep their records in memory that they share. A caller gets further clients
// before its requests could use up the calls of one's connection.
func NewCallers(connect func(ctx context.Context, token string, options ...client.Option) (*client.Client, error), memory *budget.Clients, callsPerConnection int) *Callers {
	c := new(Callers)
	c.clients = &shelf[string, *client.Client]{
		open: func(ctx context.Context, token string) (*client.Client, error) {
			return connect(budget.WithClients(ctx, memory), token)
		},
		usable: func(*client.Client) bool { return true },
		close:  func(c *client.Client) { _ = c.Close() }, // nobody is left to tell

		maxUsers: max(callsPerConnection/callsPerUser, 1),
	}
	c.producers = &shelf[producerKey, sharedProducer]{
		open:   c.openProducer,
		usable: func(p sharedProducer) bool { return p.Err() == nil },
		close:  sharedProducer.abandon,
	}
	return c
}

// Client lends a client with the rights of ctx's caller, until release.
func (c *Callers) Client(ctx context.Context) (_ *client.Client, release func(), err error) {
	return c.clients.borrow(ctx, auth.Token(ctx))
}

// Producer lends a producer with the rights of ctx's caller, until release. That
// caller's other requests share it, so wait on receipts, and do not close it.
func (c *Callers) Producer(ctx context.Context, topic string, partition int) (_ *client.Producer, release func(), err error) {
	return c.borrowProducer(ctx, Target{Topic: topic, Partition: partition})
}

// Produce lends write a producer, as Producer does. One may learn that its topic was deleted
// only after the name has passed to a new topic. Then write gets another, if startOver agrees.
func (c *Callers) Produce(ctx context.Context, to Target, write func(*client.Producer) error, startOver func() bool) error {
	attempt := func() (outlivedTopic bool, err error) {
		p, release, err := c.borrowProducer(ctx, to)
		if err != nil {
			return false, err
		}
		defer release()
		err = write(p)
		return err != nil && errors.Is(p.Err(), client.ErrTopicNotFound), err
	}
	outlivedTopic, err := attempt()
	if outlivedTopic && startOver() {
		_, err = attempt()
	}
	return err
}

// borrowProducer passes over one whose topic has been deleted, and may have a namesake.
func (c *Callers) borrowProducer(ctx context.Context, to Target) (*client.Producer, func(), error) {
	if to.ProducerID != "" {
		if err := client.CheckProducerID(to.ProducerID); err != nil {
			return nil, nil, err
		}
	}
	for {
		p, release, err := c.producers.borrow(ctx, producerKey{auth.Token(ctx), to})
		if err != nil {
			return nil, nil, err
		}
		if err = p.Verify(ctx); err == nil {
			return p.Producer, release, nil
		}
		release()
		if !errors.Is(err, client.ErrTopicNotFound) {
			return nil, nil, err
		}
	}
}

// Close is for when no handler is running.
func (c *Callers) Close() {
	c.producers.clear()
	c.clients.clear()
}

func (c *Callers) openProducer(ctx context.Context, key producerKey) (sharedProducer, error) {
	owner, release, err := c.clients.borrow(ctx, key.token)
	if err != nil {
		return sharedProducer{}, err
	}
	var options []client.ProducerOption
	if key.Partition != AnyPartition {
		options = append(options, client.ToPartition(key.Partition))
	}
	if key.ProducerID == "" {
		options = append(options, client.Shared())
	}
	p, err := owner.Producer(ctx, key.Topic, options...)
	if err != nil {
		release()
		return sharedProducer{}, err
	}
	return sharedProducer{p, release}, nil
}

// abandon gives up on any queued records, for which nobody waits any longer.
func (p sharedProducer) abandon() {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	_ = p.Close(ctx)
	p.releaseClient()
}
