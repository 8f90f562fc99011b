package limit_test

import (
	"context"
	"errors"
	"io"
	"maps"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"
	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/limit"
	"github.com/leatstream/leat/internal/nodetest"
	"github.com/leatstream/leat/internal/service"
	"github.com/leatstream/leat/internal/testcluster"
	"github.com/leatstream/leat/internal/web"
	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// brief is a limit on time that a test waits out.
const brief = 300 * time.Millisecond

// A rig is an open node with the HTTP API and one topic.
type rig struct {
	*nodetest.Rig
	t      *testing.T
	client *client.Client
	route  *leatv1.Route
}

func start(t *testing.T, limits limit.Limits, options ...client.TopicOption) rig {
	t.Parallel()
	r := nodetest.Start(t, func(r *nodetest.Rig) {
		r.Config.Limits, r.Config.Services = limits, []service.Service{web.Serve}
	})
	c, conn := r.CreateTopic(options...), r.Conn()
	topic, err := leatv1.NewAdminClient(conn).DescribeTopic(r.Ctx, &leatv1.DescribeTopicRequest{Name: nodetest.Topic})
	r.Must(err)
	return rig{r, t, c, &leatv1.Route{TopicId: topic.GetTopic().GetId(), Revision: topic.GetRevision()}}
}

// dial returns a connection that takes in little more than is read from it.
func (r rig) dial() *grpc.ClientConn {
	conn, err := wire.Dial(r.Node.Addr(), wire.DialTCP, new(wire.Pool), grpc.WithStaticStreamWindowSize(64<<10))
	r.Must(err)
	r.t.Cleanup(func() { _ = conn.Close() })
	return conn
}

// subscribe opens a stream with a subscription to the start of partition 0.
func (r rig) subscribe(ctx context.Context, conn *grpc.ClientConn) leatv1.Data_ConsumeClient {
	request := &leatv1.ConsumeRequest{Subscribe: []*leatv1.Subscription{{Route: r.route, CreditBytes: 1 << 30}}}
	stream, err := leatv1.NewDataClient(conn).Consume(ctx)
	r.Must(err)
	_ = stream.Send(request) // Recv says what went wrong
	return stream
}

func (r rig) receive(stream leatv1.Data_ConsumeClient) error {
	_, err := stream.Recv()
	return wire.FromStatus(r.Ctx, err)
}

// request makes an HTTP request about the topic's records, on a connection of its own.
func (r rig) request(method, query string, body io.Reader) *http.Response {
	request, err := http.NewRequestWithContext(r.Ctx, method, "http://"+r.Node.HTTPAddr()+"/topics/t/records?"+query, body)
	r.Must(err)
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	r.Must(err)
	r.t.Cleanup(func() { _ = response.Body.Close() })
	return response
}

func (r rig) wantReply(method, query string, body io.Reader, status int, phrase string) {
	r.t.Helper()
	response := r.request(method, query, body) //nolint:bodyclose // at the end of the test
	text, _ := io.ReadAll(response.Body)       // a refusal may be followed by a reset
	if response.StatusCode != status || !strings.Contains(string(text), phrase) {
		r.t.Errorf("got %s %.200q, want %d with %.200q", response.Status, text, status, phrase)
	}
}

func (r rig) wantRefusals(busy, tooLarge, tooSlow int) {
	r.t.Helper()
	const name = "leat_refusals_total"
	families, err := r.Node.Metrics().Gather()
	r.Must(err)
	got := map[string]int{}
	for _, family := range families {
		for _, series := range family.GetMetric() {
			if family.GetName() == name {
				got[series.GetLabel()[0].GetValue()] = int(series.GetCounter().GetValue())
			}
		}
	}
	if want := (map[string]int{"busy": busy, "too_large": tooLarge, "too_slow": tooSlow, "denied": 0, "unauthenticated": 0}); !maps.Equal(got, want) {
		r.t.Errorf("%s is %v, want %v", name, got, want)
	}
}

// A secured is a cluster with credentials.
type secured struct {
	nodetest.Guard
	*testcluster.Cluster
	t *testing.T
}

// startSecured starts the first of two nodes.
func startSecured(t *testing.T, limits limit.Limits) secured {
	t.Parallel()
	g := nodetest.NewGuard(t, nodetest.Patience)
	c, err := testcluster.New(g.Ctx, testcluster.DefaultRoles(2))
	g.Must(err)
	for _, m := range c.Members {
		m.Config.DataDir, m.Config.Limits = t.TempDir(), limits
	}
	dir := t.TempDir()
	t.Cleanup(func() { g.Must(c.Close()) })
	g.Must(errors.Join(c.Secure(dir), c.Start(g.Ctx, c.Members[0])))
	return secured{g, c, t}
}

func (s secured) connect() (*client.Client, error) {
	c, err := s.Connect(s.Ctx, client.Addresses(s.Addrs()[0]))
	if err == nil {
		s.t.Cleanup(func() { _ = c.Close() })
	}
	return c, err
}

// stranger returns a connection to the first node that shows no token.
func (s secured) stranger() *grpc.ClientConn { return s.dial(s.Addrs()[0]) }

func (s secured) dial(address string) *grpc.ClientConn {
	conn, err := wire.Dial(address, wire.DialTCP, new(wire.Pool), grpc.WithStaticStreamWindowSize(64<<10), grpc.WithTransportCredentials(wire.Transport(s.Roots)))
	s.Must(err)
	s.t.Cleanup(func() { _ = conn.Close() })
	return conn
}

// open returns a socket from a loopback address, and sends text on it.
func open(t *testing.T, from, to, text string) net.Conn {
	t.Helper()
	socket, err := (&net.Dialer{LocalAddr: &net.TCPAddr{IP: net.ParseIP(from)}}).Dial("tcp", to)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = socket.Close() })
	_, _ = io.WriteString(socket, text) // it may have been closed already
	return socket
}

// untilClosed returns what the node sends before it closes the socket.
func untilClosed(t *testing.T, socket net.Conn) string {
	t.Helper()
	_ = socket.SetReadDeadline(time.Now().Add(nodetest.Patience))
	text, err := io.ReadAll(socket)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatal("the node has kept the connection open")
	}
	return string(text)
}

// values returns so many of a size, each unlike the others.
func values(count, size int) (values []string) {
	for _, number := range nodetest.Numbers(1, count) {
		values = append(values, number+strings.Repeat(".", size-len(number)))
	}
	return values
}

var wantError = nodetest.WantError

func (s secured) withToken() context.Context {
	return metadata.AppendToOutgoingContext(s.Ctx, "authorization", "Bearer "+s.AdminToken)
}
