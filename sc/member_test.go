package sc_test

import (
	"context"
	"sync"
	"time"

	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

// A member is a process in a group, as the controller meets it.
type member struct {
	*cluster
	ref *leatv1.ConsumerRef
	id  string
	// kill ends its heartbeats, and returns the error that had ended them, if one had.
	kill func() error

	mu    sync.Mutex
	share *leatv1.Share
}

func (c *cluster) consumer(name string) *leatv1.ConsumerRef {
	return &leatv1.ConsumerRef{Name: name, Topic: "t", TopicId: c.describe("t").GetTopic().GetId()}
}

func (c *cluster) tryJoin(ref *leatv1.ConsumerRef, id string, group bool) (*member, error) {
	resp, err := c.Admin().JoinConsumer(c.ctx, &leatv1.JoinConsumerRequest{Consumer: ref, MemberId: id, Label: id, Group: group})
	return &member{cluster: c, ref: ref, id: id, share: resp.GetShare()}, err
}

// join returns a member of group "g" that sends heartbeats, and releases nothing unasked.
func (c *cluster) join(id string) *member {
	c.t.Helper()
	m, err := c.tryJoin(c.consumer("g"), id, true)
	must(c.t, err)
	return m.live()
}

func (m *member) live() *member {
	ctx, cancel := context.WithCancel(m.ctx)
	ended, admin := make(chan error, 1), m.Admin()
	go func() { ended <- m.beat(ctx, admin) }()
	m.kill = sync.OnceValue(func() error {
		cancel()
		return <-ended
	})
	kill := m.kill
	m.t.Cleanup(func() { _ = kill() })
	return m
}

func (m *member) beat(ctx context.Context, admin leatv1.AdminServer) error {
	for !m.latest().GetExpired() {
		resp, err := admin.Heartbeat(ctx, &leatv1.HeartbeatRequest{Consumer: m.ref, MemberId: m.id, Generation: m.latest().GetGeneration()})
		switch {
		case ctx.Err() != nil:
			return nil
		case wire.Passing(err):
			wire.Pause(ctx, time.Second)
		case err != nil:
			return err
		case resp.GetShare() != nil:
			m.mu.Lock()
			m.share = resp.GetShare()
			m.mu.Unlock()
		}
	}
	return nil
}

func (m *member) latest() *leatv1.Share {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.share
}

func (m *member) wantPartitions(want ...int32) {
	m.t.Helper()
	var held []int32
	for _, grant := range m.latest().GetGrants() {
		held = append(held, grant.GetPartition())
	}
	equal(m.t, held, want)
}

// commit stores a position for every grant, and releases those that are revoked.
func (m *member) commit(position *leatv1.Position) (lost []int32, err error) {
	req := &leatv1.CommitPositionsRequest{Consumer: m.ref, MemberId: m.id, Sequence: uint64(position.GetOffset())}
	for _, grant := range m.latest().GetGrants() {
		req.Commits = append(req.Commits,
			&leatv1.PositionCommit{Partition: grant.GetPartition(), Generation: grant.GetGeneration(), Position: position, Release: grant.GetRevoked()})
	}
	resp, err := m.Admin().CommitPositions(m.ctx, req)
	return resp.GetLost(), err
}

func (m *member) reach(offset int64) (lost []int32) {
	m.t.Helper()
	lost, err := m.commit(&leatv1.Position{Offset: offset})
	must(m.t, err)
	return lost
}

func (m *member) position(partition int32) *leatv1.Position {
	m.t.Helper()
	resp, err := m.Admin().DescribePositions(m.ctx, &leatv1.DescribePositionsRequest{Consumer: m.ref, Partitions: []int32{partition}})
	must(m.t, err)
	return resp.GetPositions()[0].GetPosition()
}
