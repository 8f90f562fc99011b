package client

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

// A member is the part of a consumer that holds partitions under a name and stores its
// positions. One goroutine keeps it in touch with the controller and another commits, so
// neither waits for the loop over Records. The consumer's lock guards it.
type member struct {
	*Consumer
	ref   *leatv1.ConsumerRef
	quit  func() // stops the goroutines
	leave func() error

	attention atomic.Bool   // the loop is to attend to what follows, between two records
	chores    wire.Signal   // wakes the goroutine that commits
	storing   chan struct{} // has a token while positions are being stored
	record    Record        // the latest yielded; belongs to the loop

	id         string // empty until it has joined
	generation uint64 // of its share
	sequence   uint64 // of its commits
	holds      map[int]*hold
	unreported []int             // lost partitions that OnRevoked has yet to hear of
	forfeited  []int             // those that Commit has yet to report
	pending    []map[*hold]int64 // the offsets that each uncommitted checkpoint has moved on to
	looping    bool
	closing    bool  // no loop may begin
	halted     error // why it holds nothing more
	progress
}

// startMember joins, and begins to read what it is granted at once.
func (c *Consumer) startMember(ctx context.Context, l layout) (err error) {
	m := &member{
		Consumer: c,
		ref:      l.consumer(c.Name()),
		quit:     func() {},
		chores:   wire.NewSignal(),
		storing:  make(chan struct{}, 1),
		holds:    map[int]*hold{},
		progress: progress{passed: map[*hold]*leatv1.Position{}},
	}
	m.leave = sync.OnceValue(m.commitAndLeave)
	c.member = m

	// A mistake must show before the join disturbs those that are running.
	if c.modules, err = c.client.tryChain(ctx, m.ref.GetTopic(), slices.Min(slices.Collect(maps.Keys(c.offsets))), c.settings.chain); err != nil {
		return err
	}
	if err := m.checkStart(ctx); err != nil {
		return err
	}
	c.stop = c.client.spawn(c.run)
	if err := m.join(ctx, m.firstJoin(l)); err != nil {
		return err
	}
	if err := m.adopt(ctx, !c.settings.exact); err != nil {
		return err
	}
	m.quit = c.client.spawn(m.run)
	return nil
}

func (l layout) consumer(name string) *leatv1.ConsumerRef {
	return &leatv1.ConsumerRef{Name: name, Topic: l.GetTopic().GetName(), TopicId: l.GetTopic().GetId()}
}

// checkStart refuses a start that is out of range, unless stored positions beat it.
func (m *member) checkStart(ctx context.Context) error {
	refusal := m.settings.checkStart(m.offsets)
	if refusal == nil {
		return nil
	}
	stored, err := m.describe(ctx, slices.Collect(maps.Keys(m.offsets)))
	if errors.Is(err, ErrConsumerNotFound) {
		return refusal
	}
	unstored := maps.Clone(m.offsets)
	maps.DeleteFunc(unstored, func(partition int, _ *leatv1.PartitionOffsets) bool { return stored[partition].GetStoredMs() != 0 })
	return cmp.Or(err, m.settings.checkStart(unstored))
}

func (m *member) firstJoin(l layout) *leatv1.JoinConsumerRequest {
	request := &leatv1.JoinConsumerRequest{Starts: map[int32]int64{}, PartitionCount: int32(len(l.GetPartitions()))}
	for partition, o := range m.offsets {
		if !m.settings.oldest {
			request.Starts[int32(partition)] = m.settings.start(o)
		}
	}
	return request
}

func (m *member) join(ctx context.Context, request *leatv1.JoinConsumerRequest) error {
	host, _ := os.Hostname() // a label can do without
	request.Consumer, request.Group, request.TaskGeneration = m.ref, m.settings.group, m.client.task.generation
	request.MemberId = cmp.Or(request.GetMemberId(), rand.Text())
	request.Label = fmt.Sprintf("%.24s/%d/%.4s", host, os.Getpid(), request.GetMemberId())
	request.Partitions = recast[int32](m.settings.partitions)
	m.mu.Lock()
	m.id, m.generation = request.GetMemberId(), 0
	m.mu.Unlock()
	response, err := query(ctx, m.client, leatv1.AdminClient.JoinConsumer, request)
	if err == nil {
		m.takeShare(response.GetShare())
	}
	return err
}

// run is the member's life in the background.
func (m *member) run(ctx context.Context) {
	work, ctx := errgroup.WithContext(ctx)
	for _, job := range []func(context.Context) error{m.stayInTouch, m.keepHouse} {
		work.Go(func() error {
			err := job(ctx)
			m.halt(err)
			return err
		})
	}
	_ = work.Wait() // halt has it
}

// stayInTouch sends heartbeats, and joins again when the member has expired. While the
// controllers are out of reach, the member keeps what it holds.
func (m *member) stayInTouch(ctx context.Context) error {
	var again *leatv1.JoinConsumerRequest // while one is due
	for backoff := (wire.Backoff{}); ctx.Err() == nil; {
		var share *leatv1.Share
		var err error
		if again == nil {
			share, err = m.heartbeat(ctx)
		} else if err = m.join(ctx, again); err == nil {
			again = nil
		}
		if share != nil {
			m.takeShare(share)
		}
		if share.GetExpired() {
			again = &leatv1.JoinConsumerRequest{Again: true}
		}
		switch {
		case err == nil:
			backoff.Reset()
		case wire.Passing(err):
			backoff.Wait(ctx)
		default:
			return err
		}
	}
	return context.Cause(ctx)
}

// heartbeat returns the member's share if it changes soon.
func (m *member) heartbeat(ctx context.Context) (*leatv1.Share, error) {
	address := m.client.nodes.pick()
	conn, err := m.client.conn(address)
	if err != nil {
		return nil, err
	}
	m.mu.Lock()
	request := &leatv1.HeartbeatRequest{Consumer: m.ref, MemberId: m.id, Generation: m.generation}
	m.mu.Unlock()
	ctx, cancel := withPatience(ctx, address, pollWait+firstPatience/2)
	defer cancel()
	response, err := leatv1.NewAdminClient(conn).Heartbeat(ctx, request)
	if err = fromCall(ctx, err); wire.Passing(err) {
		m.client.nodes.passOver(address)
	}
	return response.GetShare(), err
}
