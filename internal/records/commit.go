package records

import (
	"context"
	"sync"
	"time"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/auth"
	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

// An auditor looks for commits through other nodes after a delay that doubles between these two.
const (
	minAuditDelay = 10 * time.Millisecond
	maxAuditDelay = 320 * time.Millisecond
)

// commit goes straight to the controllers, so it may come through any node.
func (s *server) commit(ctx context.Context, receive func(any) error) (any, error) {
	request := new(leatv1.CommitRequest)
	if err := receive(request); err != nil {
		return nil, err
	}
	checkpoint := checkpointOf(request.GetCursor())
	if checkpoint == nil {
		return nil, wire.Invalid.Errorf("the cursor is not from a reader with a consumer or a group: give the reader one, and pass on its cursor unchanged")
	}
	c, release, err := s.clientFor(ctx, auth.Read, checkpoint.GetConsumer().GetTopic())
	if err != nil {
		return nil, err
	}
	defer release()
	defer s.readers.poke(checkpoint.GetMemberId())
	return &leatv1.CommitResponse{}, c.CommitCheckpoint(ctx, checkpoint)
}

// checkpointOf returns nil for any cursor but that of a reader with a name.
func checkpointOf(cursor []byte) *client.Checkpoint {
	checkpoint := new(client.Checkpoint)
	if unmarshal(cursor, checkpoint) != nil || checkpoint.GetConsumer().GetName() == "" {
		return nil
	}
	return checkpoint
}

// readers has the auditor of each member that subscribes through this node.
type readers struct{ byMember sync.Map }

func (r *readers) poke(member string) {
	if a, ok := r.byMember.Load(member); ok {
		a.(*auditor).poked.Raise()
	}
}

// An auditor finds out what a subscription's caller has committed, and whether it has stalled.
type auditor struct {
	consumer *client.Consumer
	within   time.Duration
	stalled  func()

	marked  wire.Signal // a checkpoint has been made
	poked   wire.Signal // a commit has come through this node
	checked wire.Signal // fewer checkpoints are pending
}

func newAuditor(consumer *client.Consumer, within time.Duration, stalled func()) *auditor {
	return &auditor{consumer: consumer, within: within, stalled: stalled, marked: wire.NewSignal(), poked: wire.NewSignal(), checked: wire.NewSignal()}
}

func (a *auditor) run(ctx context.Context) {
	for ctx.Err() == nil {
		if a.consumer.PendingCheckpoints() > 0 {
			a.awaitCommit(ctx)
			a.checked.Raise()
			continue
		}
		select {
		case <-a.marked:
		case <-ctx.Done():
		}
	}
}

func (a *auditor) awaitCommit(ctx context.Context) {
	defer time.AfterFunc(a.within, a.stalled).Stop()
	for delay := minAuditDelay; ; delay = min(2*delay, maxAuditDelay) {
		select {
		case <-a.poked:
		case <-time.After(delay):
		case <-ctx.Done():
			return
		}
		// An error that lasts ends the consumer too, and with it what is pending.
		if fewer, _ := a.consumer.PollCheckpoints(ctx); fewer {
			return
		}
	}
}

// await returns once no more than so many replies are uncommitted.
func (a *auditor) await(ctx context.Context, pending int) error {
	for ctx.Err() == nil && a.consumer.PendingCheckpoints() > pending {
		select {
		case <-a.checked:
		case <-ctx.Done():
		}
	}
	return context.Cause(ctx)
}
