package limit_test

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"runtime"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/connectivity"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/metadata"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/limit"
	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

const healthRequest = "GET /healthz HTTP/1.1\r\nHost: localhost\r\n"

func TestConnectionsFitTheLimitOnOpenFiles(t *testing.T) {
	for files, want := range map[int][2]int{256: {96, 32}, 1024: {384, 128}, 1 << 20: {10_000, 1024}} {
		if got, err := (limit.Limits{}).Fit(files); err != nil || [2]int{got.Connections, got.Strangers} != want {
			t.Errorf("%d files give %d connections and %d strangers (%v), want %v", files, got.Connections, got.Strangers, err, want)
		}
	}
	if _, err := (limit.Limits{Connections: 385}).Fit(1024); err == nil || !strings.Contains(err.Error(), "room for 384") {
		t.Errorf("too many connections got %v", err)
	}
}

func TestAFullNodeRefusesClientsButNotNodes(t *testing.T) {
	s := startSecured(t, limit.Limits{Connections: 1})
	first, err := s.connect()
	s.Must(err)
	conn := s.stranger()
	ask := func() error {
		_, err := leatv1.NewAdminClient(conn).ListNodes(s.withToken(), &leatv1.ListNodesRequest{})
		return wire.FromStatus(s.Ctx, err)
	}
	wantError(t, ask(), client.ErrBusy, "1 connections", "--max-connections")
	_, err = grpc_health_v1.NewHealthClient(conn).Check(s.Ctx, &grpc_health_v1.HealthCheckRequest{})
	s.Must(errors.Join(err, s.Start(s.Ctx, s.Members[1]), first.Admin().CreateTopic(s.Ctx, "t", client.Replicas(2)), first.Close()))
	s.Until("the place is free", func() bool { return ask() == nil })
}

func TestStrangersFromOneAddressCrowdOutOnlyEachOther(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux has a second loopback address")
	}
	r := start(t, limit.Limits{Strangers: 4, StrangerTime: time.Hour, Patience: time.Hour})
	address := r.Node.HTTPAddr()
	bystander := open(t, "127.0.0.1", address, healthRequest)
	var crowd []net.Conn
	for range 20 {
		crowd = append(crowd, open(t, "127.0.0.2", address, ""))
	}
	for _, socket := range crowd[:17] {
		untilClosed(t, socket)
	}
	_, _ = io.WriteString(bystander, "Connection: close\r\n\r\n")
	if reply := untilClosed(t, bystander); !strings.Contains(reply, "200 OK") {
		t.Errorf("the oldest stranger, from another address, got %q", reply)
	}
	r.Produce(r.client, "connected before")
	r.Want("connected before")(r.Read(r.Client()))
}

func TestStrangersDoNotLast(t *testing.T) {
	s := startSecured(t, limit.Limits{StrangerTime: 2 * time.Second, Patience: time.Hour})
	c, err := s.connect()
	s.Must(err)
	config := s.Members[0].Config
	silent := []net.Conn{open(t, "127.0.0.1", config.Listen, ""), open(t, "127.0.0.1", config.HTTP, "\x16\x03")}
	watch, err := grpc_health_v1.NewHealthClient(s.stranger()).Watch(s.Ctx, &grpc_health_v1.HealthCheckRequest{})
	for err == nil {
		_, err = watch.Recv()
	}
	wantError(t, wire.FromStatus(s.Ctx, err), wire.Unavailable)
	for _, socket := range silent {
		untilClosed(t, socket)
	}
	s.Must(c.Admin().CreateTopic(s.Ctx, "t"))
}

func TestAStrangerHasFewCallsUntilItShowsAToken(t *testing.T) {
	s := startSecured(t, limit.Limits{StrangerTime: time.Hour})
	conn := s.stranger()
	watch := func() error {
		stream, err := grpc_health_v1.NewHealthClient(conn).Watch(s.Ctx, &grpc_health_v1.HealthCheckRequest{})
		s.Must(err)
		_, err = stream.Recv()
		return wire.FromStatus(s.Ctx, err)
	}
	for range 16 {
		s.Must(watch())
	}
	wantError(t, watch(), wire.Busy, "16 calls")
	_, err := leatv1.NewAdminClient(conn).ListNodes(s.withToken(), &leatv1.ListNodesRequest{})
	s.Must(errors.Join(err, watch()))
}

func TestLittleIsReadFromAStranger(t *testing.T) {
	s := startSecured(t, limit.Limits{StrangerTime: time.Hour})
	health := grpc_health_v1.NewHealthClient(s.stranger())
	padded := metadata.AppendToOutgoingContext(s.Ctx, "padding", strings.Repeat("~", 16<<10))
	for range 256 / 16 {
		ctx, cancel := context.WithTimeout(padded, time.Second)
		_, err := health.Check(ctx, &grpc_health_v1.HealthCheckRequest{})
		if cancel(); err != nil {
			wantError(t, wire.FromStatus(s.Ctx, err), context.DeadlineExceeded)
			return
		}
	}
	t.Error("the node has read over 256 KiB")
}

func TestIdleConnectionsAreClosedButNotQuietStreams(t *testing.T) {
	r := start(t, limit.Limits{IdleTime: brief})
	quiet, idle := r.subscribe(r.Ctx, r.dial()), r.dial()
	_, err := leatv1.NewAdminClient(idle).ListNodes(r.Ctx, &leatv1.ListNodesRequest{})
	r.Must(err)
	untilClosed(t, open(t, "127.0.0.1", r.Node.HTTPAddr(), healthRequest+"\r\n"))
	r.Until("the idle connection is closed", func() bool { return idle.GetState() == connectivity.Idle })
	r.Produce(r.client, "at last")
	r.Must(r.receive(quiet))
}

func TestCallsAreLimited(t *testing.T) {
	r := start(t, limit.Limits{Calls: 4, CallsPerConnection: 2})
	r.Produce(r.client, "one")
	r.Must(r.client.Close())
	ctx, cancel := context.WithCancel(r.Ctx)
	defer cancel()
	conns := [2]leatv1.AdminClient{}
	for i := range conns {
		conn := r.dial()
		for range 2 {
			r.Until("earlier calls have ended", func() bool { return r.receive(r.subscribe(ctx, conn)) == nil })
		}
		conns[i] = leatv1.NewAdminClient(conn)
	}
	wantError(t, r.receive(r.subscribe(ctx, r.dial())), wire.Busy, "4 calls")
	r.wantReply("GET", "", nil, http.StatusServiceUnavailable, `"busy"`)
	r.wantRefusals(2, 0, 0)

	waiting, stop := context.WithTimeout(r.Ctx, brief)
	defer stop()
	_, err := conns[0].ListNodes(waiting, &leatv1.ListNodesRequest{})
	wantError(t, wire.FromStatus(waiting, err), context.DeadlineExceeded) // it never reached the node

	time.AfterFunc(brief, cancel)
	r.Want("one")(r.Read(r.Client())) // a client tries until there is room
}

func TestSubscriptionsAreLimited(t *testing.T) {
	r := start(t, limit.Limits{Subscriptions: 3, SubscriptionsPerConnection: 2})
	r.Produce(r.client, "one")
	ctx, cancel := context.WithCancel(r.Ctx)
	defer cancel()
	first, second := r.dial(), r.dial()
	r.Must(errors.Join(r.receive(r.subscribe(ctx, first)), r.receive(r.subscribe(ctx, first))))
	wantError(t, r.receive(r.subscribe(ctx, first)), wire.Busy, "this connection has 2 subscriptions")
	r.Must(r.receive(r.subscribe(ctx, second)))
	wantError(t, r.receive(r.subscribe(ctx, second)), wire.Busy, "this node has 3 subscriptions")
	_, err := r.Read(r.client, client.GiveUpAfter(brief))
	wantError(t, err, client.ErrUnavailable, "3 subscriptions")
	cancel()
	r.Want("one")(r.Read(r.client))
}

func TestOneCallersReadersDoNotUseUpAServicesCalls(t *testing.T) {
	r := start(t, limit.Limits{CallsPerConnection: 16})
	r.Produce(r.client, "one")
	for range 20 {
		response := r.request("GET", "follow=true&from=beginning", nil) //nolint:bodyclose // at the end of the test
		line, err := bufio.NewReader(response.Body).ReadString('\n')
		if r.Must(err); !strings.Contains(line, `"one"`) {
			t.Fatalf("a reader got %q", line)
		}
	}
	r.wantReply("POST", "", strings.NewReader("two"), http.StatusOK, `"stored":1`)
}

func TestACallerThatIsToldToTryAgainCan(t *testing.T) {
	s := startSecured(t, limit.Limits{Connections: 1, StrangerTime: time.Hour})
	first, err := s.connect()
	s.Must(err)
	admin := leatv1.NewAdminClient(s.stranger())
	padded := metadata.AppendToOutgoingContext(s.withToken(), "padding", strings.Repeat("~", 16<<10))
	ask := func() error {
		ctx, cancel := context.WithTimeout(padded, 15*time.Second) // before a ping gives up on the connection
		defer cancel()
		_, err := admin.ListNodes(ctx, &leatv1.ListNodesRequest{})
		return wire.FromStatus(ctx, err)
	}
	for range 20 { // which is more than is read from a stranger
		if err := ask(); !wire.Passing(err) {
			t.Fatalf("a caller with no place got %v", err)
		}
	}
	s.Must(first.Close())
	s.Until("the place is free", func() bool { return ask() == nil })
}
