package client

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

const (
	commitInterval = time.Second
	// endPollInterval is how often a member that has reached the end looks whether its group has.
	endPollInterval = 100 * time.Millisecond
	// One request has at most so many positions, and so many bytes of them.
	maxCommits     = 1024
	maxCommitBytes = 192 << 10
)

// Commit stores a position after all that Records has yielded so far, the current record
// included. Of an array-map's outputs, it covers a source's only once all are yielded.
//
// ErrConsumerFenced means that some of those records will be delivered again, as their
// partition has moved. The others are stored, and a member of a group can carry on.
func (c *Consumer) Commit(ctx context.Context) error {
	m := c.member
	if m == nil {
		return wire.Invalid.Errorf("only a consumer that is Named or in a Group can commit")
	}
	m.pass(true)
	if err := m.finish(); err != nil {
		return err
	}
	lost, err := m.store(ctx)
	if err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	lost, m.forfeited = append(lost, m.forfeited...), nil
	return cmp.Or(m.halted, m.fenced(lost))
}

// MoreOutputs reports whether an array-map has further outputs for the source of the
// record that was yielded last, which Commit then does not cover. It is false without a
// name or bookmarks.
func (c *Consumer) MoreOutputs() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.member != nil && c.member.midSource || c.trail != nil && c.trail.outputs > 0
}

func (m *member) fenced(lost []int) error {
	if len(lost) == 0 {
		return nil
	}
	return wire.ConsumerFenced.Errorf("this member of %q has lost partition %d, whose uncommitted records will be delivered again", m.ref.GetName(), slices.Min(lost))
}

// keepHouse releases and adopts partitions, and commits on a timer.
func (m *member) keepHouse(ctx context.Context) error {
	ticker := time.NewTicker(commitInterval)
	defer ticker.Stop()
	for {
		wait := m.handOver(time.Hour)
		err := m.adopt(ctx, false)
		if err == nil {
			_, err = m.store(ctx)
		}
		if others := m.awaited(); err == nil && len(others) > 0 {
			wait, err = min(wait, endPollInterval), m.checkEnds(ctx, others)
		}
		if err != nil && !wire.Passing(err) {
			return err
		}
		select {
		case <-ticker.C:
			if m.settings.beforeCommit != nil && m.hasUnflushed() {
				m.alert()
			}
		case <-m.chores:
		case <-time.After(wait):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func (m *member) hasUnflushed() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return !m.settings.manual && (len(m.passed) > 0 || m.inHandLocked())
}

// store sends the positions that are finished, and releases the holds that are ready
// for it. It returns the partitions whose positions were refused.
func (m *member) store(ctx context.Context) (lost []int, err error) {
	select {
	case m.storing <- struct{}{}:
		defer func() { <-m.storing }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	commits := m.plan()
	// Each letter was posted before a position passed it, so this covers all in the plan.
	if err := m.flushDeadLetters(ctx); err != nil {
		return nil, err
	}
	for _, c := range commits {
		response, err := command(ctx, m.client, leatv1.AdminClient.CommitPositions, c.request)
		if err != nil {
			return lost, err
		}
		lost = append(lost, m.settle(c, response.GetLost())...)
	}
	return lost, nil
}

// A commit is one request, with the hold and the position behind each of its items.
type commit struct {
	request   *leatv1.CommitPositionsRequest
	holds     []*hold
	positions []*leatv1.Position
	bytes     int
}

func (m *member) plan() (commits []*commit) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.catchUpLocked()
	var c *commit
	for _, h := range m.holds {
		item := &leatv1.PositionCommit{Partition: int32(h.partition), Generation: h.generation, Release: h.stopped && h.revoked()}
		if h.gone || h.finished == h.stored && !item.GetRelease() {
			continue
		}
		if h.finished != h.stored {
			item.Position = ofChain(h.finished, m.digest)
		}
		size := proto.Size(item)
		if c == nil || len(c.holds) == maxCommits || c.bytes+size > maxCommitBytes {
			m.sequence++
			c = &commit{request: &leatv1.CommitPositionsRequest{Consumer: m.ref, MemberId: m.id, Sequence: m.sequence}}
			commits = append(commits, c)
		}
		c.request.Commits = append(c.request.Commits, item)
		c.holds, c.positions, c.bytes = append(c.holds, h), append(c.positions, h.finished), c.bytes+size
	}
	return commits
}

// settle takes in the answer to a commit, and returns the partitions whose positions were refused.
func (m *member) settle(c *commit, refused []int32) (lost []int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for i, item := range c.request.GetCommits() {
		switch h := c.holds[i]; {
		case !slices.Contains(refused, item.GetPartition()):
			h.stored, h.gone = c.positions[i], h.gone || item.GetRelease()
		case item.GetRelease(): // an earlier attempt may have got through
			h.gone = true
		default:
			m.loseLocked(h)
			lost = append(lost, h.partition)
		}
	}
	return lost
}

// awaited returns the partitions that others have yet to read to the end, if that is
// all that keeps this member from stopping.
func (m *member) awaited() []int {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.waitsForOthersLocked() {
		return nil
	}
	return slices.Collect(maps.Keys(m.remaining))
}

func (m *member) waitsForOthersLocked() bool {
	if !m.settings.group || !m.settings.stops() {
		return false
	}
	for partition, h := range m.holds {
		if !h.stopped && m.remaining[partition] {
			return false
		}
	}
	return true
}

// mustNotWaitLocked reports whether the member has read its share, and has records that
// only its application can commit. Two such members would wait for each other.
func (m *member) mustNotWaitLocked() bool {
	return m.settings.manual && m.ended == nil && len(m.passed) > 0 && m.waitsForOthersLocked()
}

func (m *member) checkEnds(ctx context.Context, partitions []int) error {
	stored, err := m.describe(ctx, partitions)
	m.mu.Lock()
	defer m.mu.Unlock()
	for partition, s := range stored {
		if o := m.offsets[partition]; nextOffset(s, o.GetStart()) >= *m.settings.end(o) {
			delete(m.remaining, partition)
			m.arrived.Raise()
		}
	}
	return err
}
