package store

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/raft"
	"google.golang.org/grpc"

	"github.com/leatstream/leat/internal/wire"
	scv1 "github.com/leatstream/leat/sc/proto/leat/sc/v1"
)

const (
	// A call has callTimeout, and as long again as its bytes take on the slowest network.
	callTimeout           = 1500 * time.Millisecond
	slowestBytesPerSecond = 256 << 10
	snapshotPieceBytes    = 1 << 20
)

// A lane is a connection's purpose. Each member gets two, so that heartbeats and
// votes never queue behind entries and snapshots.
type lane struct {
	to   raft.ServerID
	bulk bool
}

// links are the connections to other members.
type links struct {
	dial   func(address string) (*grpc.ClientConn, error)
	logger *slog.Logger

	mu     sync.Mutex
	open   map[lane]link
	silent map[raft.ServerID]bool // members whose last call failed
}

type link struct {
	address string
	conn    *grpc.ClientConn
}

// call makes one attempt. The next one after a failure gets a new connection, as
// the old one may lead nowhere for a long time before TCP or gRPC says so.
func (l *links) call(ctx context.Context, on lane, address string, req *scv1.CallRequest, snapshot []byte) ([]byte, error) {
	conn, err := l.connect(on, address)
	if err != nil {
		return nil, err
	}
	size := time.Duration(len(req.GetRequest()) + len(snapshot))
	attempt, cancel := context.WithTimeout(ctx, callTimeout+size*time.Second/slowestBytesPerSecond)
	defer cancel()
	resp, err := exchange(attempt, conn, req, snapshot)
	if err = wire.FromStatus(attempt, err); err != nil {
		l.drop(func(_ lane, c link) bool { return c.conn == conn })
	}
	if ctx.Err() == nil && !on.bulk {
		l.report(on.to, address, err)
	}
	return resp.GetResponse(), err
}

func exchange(ctx context.Context, conn *grpc.ClientConn, req *scv1.CallRequest, snapshot []byte) (*scv1.CallResponse, error) {
	stream, err := scv1.NewRaftServiceClient(conn).Call(ctx)
	if err != nil {
		return nil, err
	}
	err = stream.Send(req)
	for piece := range slices.Chunk(snapshot, snapshotPieceBytes) {
		if err == nil {
			err = stream.Send(&scv1.CallRequest{Snapshot: piece})
		}
	}
	if err != nil && !errors.Is(err, io.EOF) { // after EOF, the response says why
		return nil, err
	}
	return stream.CloseAndRecv()
}

func (l *links) connect(on lane, address string) (*grpc.ClientConn, error) {
	l.drop(func(other lane, c link) bool { return other.to == on.to && c.address != address })
	l.mu.Lock()
	defer l.mu.Unlock()
	if known, ok := l.open[on]; ok {
		return known.conn, nil
	}
	if l.dial == nil {
		return nil, errors.New("the store was opened with no way to dial")
	}
	conn, err := l.dial(address)
	if err == nil {
		l.open[on] = link{address, conn}
	}
	return conn, err
}

// drop closes the connections that match, which fails the calls on them.
func (l *links) drop(match func(lane, link) bool) {
	var dropped []link
	l.mu.Lock()
	for on, c := range l.open {
		if match(on, c) {
			dropped = append(dropped, c)
			delete(l.open, on)
		}
	}
	l.mu.Unlock()
	for _, c := range dropped {
		_ = c.conn.Close() // fails only if repeated
	}
}

// report logs the start and the end of an outage.
func (l *links) report(id raft.ServerID, address string, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch was := l.silent[id]; {
	case err != nil && !was:
		l.silent[id] = true
		l.logger.Warn("cannot reach a controller", "member", id, "address", address, "error", err)
	case err == nil && was:
		delete(l.silent, id)
		l.logger.Info("reached a controller again", "member", id, "address", address)
	}
}
