package node_test

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/nodetest"
	"github.com/leatstream/leat/internal/service"
	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

var everyTopic = client.Rights{Read: []string{"*"}, Write: []string{"*"}}

func TestAClientGivesUpWhenItsTokenIsRevoked(t *testing.T) {
	s := newGuardedSite(t, onlySC, onlySPU)
	s.start(1, 2)
	admin, token := s.manager(), s.createToken("user", everyTopic)
	s.Must(admin.CreateTopic(s.Ctx, "t"))
	// A client that tried again would outlast the test.
	user, err := s.Connect(s.Ctx, client.Token(token), client.Timeout(time.Hour))
	s.Must(err)
	defer user.Close()
	producer, err := user.Producer(s.Ctx, "t")
	s.Must(err)
	s.Must(producer.Send(s.Ctx, client.Record{Value: []byte("a")}))
	s.Must(producer.Flush(s.Ctx))

	readers := [][]client.ConsumerOption{{}, {client.Named("alone")}, {client.Group("together")}}
	ends := make(chan error, 2*len(readers))
	for _, options := range readers {
		consumer, err := user.Consumer(s.Ctx, "t", append(options, client.FromBeginning())...)
		s.Must(err)
		go func() {
			defer consumer.Close()
			for _, err := range consumer.Records(s.Ctx) {
				ends <- err
			}
		}()
		s.Must(<-ends)
	}
	s.Must(admin.RevokeToken(s.Ctx, "user"))
	s.createToken("user", everyTopic)

	for range readers {
		nodetest.WantError(t, <-ends, client.ErrUnauthenticated, "revoked")
	}
	if err = producer.Send(s.Ctx, client.Record{Value: []byte("b")}); err == nil {
		err = producer.Flush(s.Ctx)
	}
	nodetest.WantError(t, err, client.ErrUnauthenticated, "revoked")
	_, err = user.Admin().Topics(s.Ctx)
	nodetest.WantError(t, err, client.ErrUnauthenticated, "revoked")
}

// stuck is a service whose handlers block on their callers, and never look at their
// contexts. It borrows the rules of Data, which a controller does not serve.
type stuck struct {
	leatv1.UnimplementedDataServer
	begun chan struct{}
	ended chan error // the cause of each handler's context
}

func (s stuck) serve(host *service.Host) error {
	leatv1.RegisterDataServer(host.GRPC, s)
	route := func(pattern string, step func(http.ResponseWriter, *http.Request) (int, error)) {
		host.Handle(pattern, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			_ = s.repeat(r.Context(), func() error { _, err := step(w, r); return err })
		}))
	}
	route(leatv1.Data_Produce_FullMethodName, func(_ http.ResponseWriter, r *http.Request) (int, error) { return r.Body.Read(make([]byte, 1)) })
	route(leatv1.Data_Consume_FullMethodName, func(w http.ResponseWriter, _ *http.Request) (int, error) { return w.Write(make([]byte, 1<<20)) })
	host.Handle("GET /forgotten", http.NotFoundHandler())
	return nil
}

func (s stuck) repeat(ctx context.Context, step func() error) (err error) {
	for s.begun <- struct{}{}; err == nil; {
		err = step()
	}
	s.ended <- context.Cause(ctx)
	return err
}

func (s stuck) Produce(stream leatv1.Data_ProduceServer) error {
	return s.repeat(stream.Context(), func() error { _, err := stream.Recv(); return err })
}

func (s stuck) Consume(stream leatv1.Data_ConsumeServer) error {
	return s.repeat(stream.Context(), func() error { return stream.Send(&leatv1.ConsumeResponse{Batches: make([]byte, 1<<20)}) })
}

func newStuckSite(t *testing.T) (guardedSite, stuck) {
	s, handlers := newGuardedSite(t, onlySC), stuck{begun: make(chan struct{}, 8), ended: make(chan error, 8)}
	s.at(1).Config.Services = []service.Service{handlers.serve}
	s.start(1)
	return s, handlers
}

// request shows a token as a password, and leaves the answer's body unread.
func (s guardedSite) request(method, path, token string, body io.Reader) (*http.Response, error) {
	transport := &http.Transport{TLSClientConfig: s.Roots, DisableKeepAlives: true,
		DialContext: func(ctx context.Context, _, address string) (net.Conn, error) { return s.Clients.Dial(ctx, address) }}
	r, err := http.NewRequestWithContext(s.Ctx, method, "https://"+s.at(1).Config.HTTP+path, body)
	if err != nil {
		return nil, err
	}
	r.SetBasicAuth("anything", token)
	return transport.RoundTrip(r)
}

func TestRevokingFreesHandlersThatAreBlockedOnTheirCallers(t *testing.T) {
	s, handlers := newStuckSite(t)
	token := s.createToken("user", everyTopic)
	data, ctx := leatv1.NewDataClient(s.dial(1)), metadata.AppendToOutgoingContext(s.Ctx, "authorization", "Bearer "+token)
	silent, err := data.Produce(ctx)
	s.Must(err)
	stalled, err := data.Consume(ctx)
	s.Must(err)
	unread, err := s.request(http.MethodGet, leatv1.Data_Consume_FullMethodName, token, nil)
	s.Must(err)
	defer unread.Body.Close()
	body, unwritten := io.Pipe()
	defer unwritten.Close()
	go func() {
		if response, err := s.request(http.MethodPost, leatv1.Data_Produce_FullMethodName, token, body); err == nil {
			_ = response.Body.Close()
		}
	}()

	const calls = 4
	s.Until("every handler has begun", func() bool { return len(handlers.begun) == calls })
	s.Must(s.manager().RevokeToken(s.Ctx, "user"))
	s.Until("every handler has ended", func() bool { return len(handlers.ended) == calls })
	for range calls {
		nodetest.WantError(t, <-handlers.ended, client.ErrUnauthenticated)
	}
	_, err = silent.Recv()
	nodetest.WantError(t, wire.FromStatus(ctx, err), client.ErrUnauthenticated, `"user" has been revoked`)
	for err = nil; err == nil; {
		_, err = stalled.Recv()
	}
	nodetest.WantError(t, wire.FromStatus(ctx, err), client.ErrUnauthenticated, `"user" has been revoked`)
}

func TestWhatHasNoRuleIsRefusedEvenToAnAdmin(t *testing.T) {
	s, _ := newStuckSite(t)
	response, err := s.request(http.MethodGet, "/forgotten", s.AdminToken, nil)
	s.Must(err)
	defer response.Body.Close()
	equal(t, response.StatusCode, http.StatusForbidden)

	ctx := metadata.AppendToOutgoingContext(s.Ctx, "authorization", "Bearer "+s.AdminToken)
	err = s.dial(1).Invoke(ctx, "/leat.v1.Data/Forgotten", &leatv1.TruncateRequest{}, &leatv1.TruncateResponse{})
	nodetest.WantError(t, wire.FromStatus(ctx, err), client.ErrDenied, "no rule")
}

func TestABusyProducerIsToldOfTheRevocation(t *testing.T) {
	s := newGuardedSite(t, both)
	s.start(1)
	admin := s.manager()
	s.Must(admin.CreateTopic(s.Ctx, "t"))
	producer, err := s.clientWith(s.createToken("user", everyTopic)).Producer(s.Ctx, "t")
	s.Must(err)
	record := client.Record{Value: make([]byte, 1<<10)}
	s.Must(errors.Join(producer.Send(s.Ctx, record), producer.Flush(s.Ctx)))
	revoked := make(chan error, 1)
	go func() { revoked <- admin.RevokeToken(s.Ctx, "user") }()
	for err == nil {
		err = producer.Send(s.Ctx, record)
	}
	nodetest.WantError(t, err, client.ErrUnauthenticated, "revoked")
	s.Must(<-revoked)
}

func TestARequestThatIsHeldBackUntilAfterTheRevocationIsRefused(t *testing.T) {
	s := newGuardedSite(t, both)
	s.start(1)
	conn := s.dial(1)
	ctx := metadata.AppendToOutgoingContext(s.Ctx, "authorization", "Bearer "+s.createToken("former", client.Rights{Admin: true}))
	held := map[grpc.ClientStream]any{}
	for method, request := range map[string]any{
		leatv1.Admin_CreateTopic_FullMethodName: &leatv1.CreateTopicRequest{Name: "t"},
		leatv1.Admin_ListTopics_FullMethodName:  &leatv1.ListTopicsRequest{},
	} {
		call, err := conn.NewStream(ctx, &grpc.StreamDesc{}, method)
		s.Must(err)
		held[call] = request
	}
	_, err := leatv1.NewAdminClient(conn).ListNodes(ctx, &leatv1.ListNodesRequest{}) // the node has seen the others by now
	s.Must(errors.Join(err, s.manager().RevokeToken(s.Ctx, "former")))
	for call, request := range held {
		s.Must(call.SendMsg(request))
		nodetest.WantError(t, wire.FromStatus(ctx, call.RecvMsg(new(emptypb.Empty))), client.ErrUnauthenticated)
	}
}
