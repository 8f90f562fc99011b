package sc

import (
	"context"
	"encoding/json"
	"errors"
	"path"
	"strings"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	"github.com/leatstream/leat/internal/auth"
	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/sc/link"
)

const (
	// callerKey marks a forwarded call, and holds the principal that made it.
	callerKey = "leat-caller-bin"
	// handOverTime is how long a call waits for a leader. Clients try again.
	handOverTime = 300 * time.Millisecond
)

// A Gateway is a node's Admin service. What the node's own controller cannot answer
// goes to the one that leads.
type Gateway struct {
	link       *link.Link
	service    struct{ leatv1.AdminServer } // called only once controller is set
	controller atomic.Pointer[Controller]
}

// NewGateway returns a gateway for a node that has no controller, or none yet.
func NewGateway(link *link.Link) *Gateway { return &Gateway{link: link} }

// Attach gives the gateway its node's controller.
func (g *Gateway) Attach(c *Controller) {
	g.service.AdminServer = c.Admin()
	g.controller.Store(c)
}

// Serve registers the Admin service with a server that has Intercept, after whatever
// says who is calling.
func (g *Gateway) Serve(registrar grpc.ServiceRegistrar) {
	leatv1.RegisterAdminServer(registrar, &g.service)
}

// Intercept is a grpc.UnaryServerInterceptor that routes Admin calls.
func (g *Gateway) Intercept(ctx context.Context, request any, info *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
	if info.Server != &g.service {
		return handle(ctx, request)
	}
	// A node that was wiped and started alone is another cluster at a known address.
	if meant := metadata.ValueFromIncomingContext(ctx, wire.ClusterKey); len(meant) > 0 && !wire.IsSameOrLaterEra(g.link.ClusterID(), meant[0]) {
		return nil, wire.Unavailable.Errorf("the node at this address is not in the cluster that the client connected to")
	}
	call := call{method: info.FullMethod, request: request, handle: handle}
	if callers := metadata.ValueFromIncomingContext(ctx, callerKey); len(callers) > 0 {
		return g.answerForwarded(ctx, call, callers[0])
	}
	if fallBack := g.fallbackFor(request); fallBack != nil {
		return g.routeOr(ctx, call, fallBack)
	}
	return g.route(ctx, call)
}

// Forwarded reports whether a call says that another node's gateway has passed it on.
func Forwarded(ctx context.Context) bool {
	return len(metadata.ValueFromIncomingContext(ctx, callerKey)) > 0
}

type call struct {
	method  string
	request any
	handle  grpc.UnaryHandler
}

func (c call) reads() bool {
	name := path.Base(c.method)
	return strings.HasPrefix(name, "List") || strings.HasPrefix(name, "Describe") || strings.HasPrefix(name, "Check")
}

func (c call) newReply() (proto.Message, error) {
	methods := leatv1.File_leat_v1_admin_proto.Services().ByName("Admin").Methods()
	kind, err := protoregistry.GlobalTypes.FindMessageByName(methods.ByName(protoreflect.Name(path.Base(c.method))).Output().FullName())
	if err != nil {
		return nil, err
	}
	return kind.New().Interface(), nil
}

func (g *Gateway) answer(ctx context.Context, call call) (any, error) {
	c := g.controller.Load()
	if c == nil {
		return nil, wire.NotLeader.Errorf("this node has no controller")
	}
	if err := c.checkNotRestoring(call.request); err != nil {
		return nil, err
	}
	return call.handle(ctx, call.request)
}

// answerForwarded never forwards again, and acts with the first caller's rights.
func (g *Gateway) answerForwarded(ctx context.Context, call call, encodedCaller string) (any, error) {
	if err := auth.Authorize(ctx, auth.Peer, ""); err != nil {
		return nil, err
	}
	var caller auth.Principal
	if err := json.Unmarshal([]byte(encodedCaller), &caller); err != nil {
		return nil, wire.Denied.Errorf("the forwarded call does not say who made it")
	}
	return g.answer(auth.WithPrincipal(ctx, caller), call)
}

// route asks the node's own controller and then the leader, until one takes the call.
func (g *Gateway) route(ctx context.Context, call call) (any, error) {
	var giveUp time.Time
	for backoff := (wire.Backoff{}); ; {
		reply, err := g.answer(ctx, call)
		if !g.passesOn(err) {
			return reply, err
		}
		if giveUp.IsZero() {
			giveUp = time.Now().Add(handOverTime)
		}
		if reply, err = g.forward(ctx, call, time.Until(giveUp)); !errors.Is(err, wire.NotLeader) {
			return reply, err
		}
		if time.Now().After(giveUp) || !backoff.Wait(ctx) {
			return nil, link.ErrNoQuorum
		}
	}
}

// passesOn reports whether the node's own controller has left a call to another.
func (g *Gateway) passesOn(err error) bool {
	if errors.Is(err, wire.Unavailable) {
		c := g.controller.Load()
		return !c.leads() && len(c.voters()) > 1 // it has failed, or has just been deposed
	}
	return errors.Is(err, wire.NotLeader)
}

func (g *Gateway) forward(ctx context.Context, call call, patience time.Duration) (any, error) {
	caller, _ := auth.Caller(ctx) // with none, it has no rights
	encodedCaller, err := json.Marshal(caller)
	if err != nil {
		return nil, err
	}
	reply, err := call.newReply()
	if err != nil {
		return nil, err
	}
	leader, err := g.link.Leader(ctx, patience)
	if err != nil {
		return nil, err
	}
	err = leader.Invoke(metadata.AppendToOutgoingContext(ctx, callerKey, string(encodedCaller)), call.method, call.request, reply)
	answered := len(status.Convert(err).Details()) > 0
	switch err = wire.FromStatus(ctx, err); {
	case answered || !errors.Is(err, wire.Unavailable):
		return reply, err
	case call.reads():
		return nil, wire.Unavailable.Errorf("the controller that led did not answer: %v", err)
	default:
		return nil, wire.OutcomeUnknown.Errorf("the controller that led did not answer, and may or may not have made the change: %v", err)
	}
}
