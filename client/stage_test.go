package client_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/test/bufconn"
	"google.golang.org/protobuf/proto"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/nodetest"
	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

// promptly is the client's share of the time that a failover may take.
const promptly = 20 * time.Millisecond

// A stage is three gRPC servers that do only what a test tells them. It runs on a
// fake clock, so a test can say exactly how long the client may take.
type stage struct {
	nodetest.Guard
	t      *testing.T
	actors map[int]*actor // by node ID

	mu      sync.Mutex // also guards the actors
	layout  *leatv1.DescribeTopicResponse
	changed chan struct{}
}

// onStage runs a test with a topic that has a partition for each of the leaders.
func onStage(t *testing.T, leaders []int, test func(*stage)) {
	synctest.Test(t, func(t *testing.T) {
		s := &stage{Guard: nodetest.NewGuard(t, 5*time.Minute), t: t, actors: map[int]*actor{}, changed: make(chan struct{})}
		s.layout = &leatv1.DescribeTopicResponse{
			Topic:     &leatv1.Topic{Name: topic, Id: 1, Config: &leatv1.TopicConfig{MaxRecordBytes: 1 << 20}},
			Addresses: map[int32]string{},
		}
		for id := 1; id <= 3; id++ {
			s.actors[id] = newActor(s, id)
			s.layout.Addresses[int32(id)] = s.actors[id].address
		}
		for range leaders {
			s.layout.Partitions = append(s.layout.Partitions, &leatv1.Partition{Index: int32(len(s.layout.Partitions))})
		}
		s.elect(leaders...)
		test(s)
	})
}

// change publishes a new revision.
func (s *stage) change(edit func(*leatv1.DescribeTopicResponse)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.layout = proto.CloneOf(s.layout)
	s.layout.Revision++
	edit(s.layout)
	close(s.changed)
	s.changed = make(chan struct{})
}

// elect gives the partitions these leaders, in order.
func (s *stage) elect(leaders ...int) {
	s.change(func(layout *leatv1.DescribeTopicResponse) {
		for i, p := range layout.GetPartitions() {
			if p.GetLeader() != int32(leaders[i]) {
				p.Leader = int32(leaders[i])
				p.LeaderEpoch++
			}
		}
	})
}

func (s *stage) dial(ctx context.Context, address string) (net.Conn, error) {
	for _, a := range s.actors {
		if a.address == address {
			return a.DialContext(ctx)
		}
	}
	return nil, errors.New("no such host")
}

// connect returns a client that is told only of the first node, unless options say otherwise.
func (s *stage) connect(options ...client.Option) (*client.Client, error) {
	defaults := []client.Option{client.Addresses(s.actors[1].address), client.Dialer(s.dial), client.Pool(new(nodetest.PoisonPool))}
	c, err := client.Connect(s.Ctx, append(defaults, options...)...)
	if err == nil {
		s.t.Cleanup(func() { s.Must(c.Close()) })
	}
	return c, err
}

func (s *stage) client(options ...client.Option) *client.Client {
	c, err := s.connect(options...)
	s.Must(err)
	return c
}

// within fails the test if work takes longer than limit on the fake clock.
func (s *stage) within(limit time.Duration, work func()) {
	s.t.Helper()
	began := time.Now()
	if work(); time.Since(began) > limit {
		s.t.Fatalf("took %s, and %s is allowed", time.Since(began), limit)
	}
}

// next returns what arrives on a channel within limit.
func next[T any](s *stage, limit time.Duration, arrivals <-chan T) (arrival T) {
	s.t.Helper()
	select {
	case arrival = <-arrivals:
	case <-time.After(limit):
		s.t.Fatalf("no %T came in %s", arrival, limit)
	}
	return arrival
}

// An actor is one node of a stage.
type actor struct {
	leatv1.UnimplementedAdminServer
	leatv1.UnimplementedDataServer
	*bufconn.Listener
	stage   *stage
	address string
	server  *grpc.Server

	appends       chan appended
	subscriptions chan subscribed
	unsubscribed  chan uint32

	awake   chan struct{}                 // closed unless it hangs
	stale   *leatv1.DescribeTopicResponse // all that it knows, if it is cut off
	polls   int
	command func(context.Context) error // stands for CreateTopic
}

func newActor(s *stage, id int) *actor {
	const room = 4096
	a := &actor{
		Listener: bufconn.Listen(256 << 10), stage: s, address: fmt.Sprintf("node-%d:9003", id), server: wire.NewServer(new(wire.Pool)),
		appends: make(chan appended, room), subscriptions: make(chan subscribed, room), unsubscribed: make(chan uint32, room),
		awake: make(chan struct{}),
	}
	close(a.awake)
	leatv1.RegisterAdminServer(a.server, a)
	leatv1.RegisterDataServer(a.server, a)
	go func() { _ = a.server.Serve(a) }()
	s.t.Cleanup(a.kill)
	return a
}

func (a *actor) kill() { a.server.Stop() }

// hang is SIGSTOP.
func (a *actor) hang() (resume func()) {
	synctest.Wait()
	awake := make(chan struct{})
	a.stage.mu.Lock()
	defer a.stage.mu.Unlock()
	a.awake = awake
	resume = sync.OnceFunc(func() { close(awake) })
	a.stage.t.Cleanup(resume)
	return resume
}

// cutOff has the node hear no more from the controllers.
func (a *actor) cutOff() {
	a.stage.mu.Lock()
	defer a.stage.mu.Unlock()
	a.stale = a.stage.layout
}

func (a *actor) Accept() (net.Conn, error) {
	conn, err := a.Listener.Accept()
	return hangingConn{conn, a}, err
}

type hangingConn struct {
	net.Conn
	actor *actor
}

func (c hangingConn) awaitWaking() {
	c.actor.stage.mu.Lock()
	awake := c.actor.awake
	c.actor.stage.mu.Unlock()
	<-awake
}

func (c hangingConn) Read(buf []byte) (int, error) {
	defer c.awaitWaking()
	return c.Conn.Read(buf)
}

func (c hangingConn) Write(buf []byte) (int, error) {
	c.awaitWaking()
	return c.Conn.Write(buf)
}
