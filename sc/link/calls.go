package link

import (
	"context"
	"time"

	"google.golang.org/grpc"

	"github.com/leatstream/leat/internal/wire"
)

// electionPatience is how long a call waits for a leader.
const electionPatience = 3 * time.Second

// ErrNoQuorum says that a call was not sent, because no controller leads.
var ErrNoQuorum = wire.Unavailable.Errorf("the controllers have no quorum: more than half of them must be running and within reach")

// Leader waits a while for a controller to lead, and returns a connection to it.
// Calls on that fail as soon as it stops leading, or is silent for three seconds.
func (l *Link) Leader(ctx context.Context, patience time.Duration) (grpc.ClientConnInterface, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for {
		l.mu.Lock()
		leader, changed := leaderConn{tenure: l.tenure}, l.changed.Next()
		if l.leader != nil {
			leader.conn = l.leader.conn
		}
		l.mu.Unlock()
		if leader.conn != nil {
			return leader, nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return nil, ErrNoQuorum
		case <-l.life.Done():
			return nil, ErrNoQuorum
		}
	}
}

// Invoke makes a call to the leader.
func (l *Link) Invoke(ctx context.Context, method string, request, reply any, options ...grpc.CallOption) error {
	leader, err := l.Leader(ctx, electionPatience)
	if err != nil {
		return err
	}
	return leader.Invoke(ctx, method, request, reply, options...)
}

// NewStream opens a stream to the leader.
func (l *Link) NewStream(ctx context.Context, desc *grpc.StreamDesc, method string, options ...grpc.CallOption) (grpc.ClientStream, error) {
	leader, err := l.Leader(ctx, electionPatience)
	if err != nil {
		return nil, err
	}
	return leader.NewStream(ctx, desc, method, options...)
}

// A leaderConn cancels its calls when a tenure ends.
type leaderConn struct {
	conn   *grpc.ClientConn
	tenure context.Context
}

func (c leaderConn) Invoke(ctx context.Context, method string, request, reply any, options ...grpc.CallOption) error {
	ctx, release := Within(ctx, c.tenure)
	defer release()
	return c.conn.Invoke(ctx, method, request, reply, options...)
}

func (c leaderConn) NewStream(ctx context.Context, desc *grpc.StreamDesc, method string, options ...grpc.CallOption) (grpc.ClientStream, error) {
	ctx, release := Within(ctx, c.tenure)
	return c.conn.NewStream(ctx, desc, method, append(options, grpc.OnFinish(func(error) { release() }))...)
}

// Within returns a context that also ends with another.
func Within(ctx, other context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(other, cancel)
	return ctx, func() {
		stop()
		cancel()
	}
}
