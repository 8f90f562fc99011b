package records

import (
	"bytes"
	"cmp"
	"context"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/wire"
)

const (
	// maxUncommitted keeps a caller busy, and leaves it little to finish when a partition is to move.
	maxUncommitted      = 4
	defaultCommitWithin = time.Minute
	maxHandOver         = 30 * time.Second
	// quietTime is the least time between two replies that only move a nameless reader's cursor.
	quietTime = time.Second
)

// A subscription belongs to the goroutine of its handler, but for its auditor.
type subscription struct {
	*reader
	stream  grpc.ServerStream
	end     context.CancelCauseFunc
	audit   *auditor
	readers *readers
	member  string // as which it is among the readers

	sentAt time.Time
	cursor []byte          // the latest, without a name
	sent   map[int32]place // with one, by partition
}

type place struct {
	offset     int64
	generation uint64
}

func (s *server) subscribe(stream grpc.ServerStream) error {
	r, err := s.newReader(stream.Context(), stream.RecvMsg)
	if err != nil {
		return err
	}
	defer r.release()
	ctx, end := s.UntilDraining(stream.Context())
	defer end(nil)
	sub := &subscription{reader: r, stream: stream, end: end, readers: &s.readers, sent: map[int32]place{}}
	within := cmp.Or(milliseconds(r.request.GetCommitWithinMs()), defaultCommitWithin)
	if err := r.open(ctx, sub.moreOptions(ctx, within)...); err != nil {
		return err
	}
	defer r.closeConsumer()

	sub.audit = newAuditor(r.consumer, within, func() {
		end(wire.ConsumerFenced.Errorf("this reader has committed nothing for %s, and has given up its partitions: "+
			"commit each reply, and lower max_records or raise commit_within_ms if that takes long", within))
	})
	var auditing sync.WaitGroup
	defer auditing.Wait()
	defer end(nil)
	if r.named {
		defer func() { s.readers.byMember.Delete(sub.member) }()
		auditing.Go(func() { sub.audit.run(ctx) })
	}
	return sub.run(ctx)
}

func (s *subscription) moreOptions(ctx context.Context, within time.Duration) []client.ConsumerOption {
	options := []client.ConsumerOption{client.OnIdle(func() {
		if s.named || s.count > 0 || time.Since(s.sentAt) >= quietTime {
			s.endOn(s.flush(ctx))
		}
	})}
	if s.request.GetStopAtEnd() {
		options = append(options, client.StopAtEnd())
	}
	if s.named {
		options = append(options, client.HandOverWithin(min(within, maxHandOver)), client.OnRevoked(func([]int) { s.endOn(s.settle(ctx)) }))
	}
	return options
}

func (s *subscription) endOn(err error) {
	if err != nil {
		s.end(err)
	}
}

func (s *subscription) run(ctx context.Context) error {
	if err := s.flush(ctx); err != nil {
		return err
	}
	err := s.fill(ctx, func(bool, int) error { return s.flush(ctx) })
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return cmp.Or(err, s.settle(ctx))
}

// settle sends what there is, and lets the caller commit it while that is still possible.
func (s *subscription) settle(ctx context.Context) error {
	if err := s.flush(ctx); err != nil {
		return err
	}
	return s.audit.await(ctx, 0)
}

// flush sends the page, unless that would tell the caller nothing.
func (s *subscription) flush(ctx context.Context) error {
	if s.named {
		return s.flushNamed(ctx)
	}
	cursor := s.bookmark()
	if !s.hasNews(!bytes.Equal(cursor, s.cursor)) {
		return nil
	}
	reply, err := s.turn(cursor, false)
	if err != nil {
		s.end(err) // no cursor may pass what was on the page
		return err
	}
	s.sentAt, s.cursor = time.Now(), cursor
	return s.stream.SendMsg(reply)
}

func (s *subscription) hasNews(moved bool) bool {
	return moved || s.count > 0 || s.skipped > 0 || s.sentAt.IsZero()
}

func (s *subscription) flushNamed(ctx context.Context) error {
	if err := s.audit.await(ctx, maxUncommitted-1); err != nil {
		return err
	}
	checkpoint, err := s.consumer.Checkpoint(ctx)
	if err != nil {
		return err
	}
	s.audit.marked.Raise()
	if !s.hasNews(s.note(checkpoint)) {
		return nil
	}
	cursor, err := proto.Marshal(checkpoint)
	if err != nil {
		return err
	}
	reply, err := s.turn(cursor, false)
	if err != nil { // the caller may first commit every reply but this
		s.end(cmp.Or(s.audit.await(ctx, 1), err))
		return context.Cause(ctx)
	}
	s.sentAt = time.Now()
	defer time.AfterFunc(s.audit.within, s.audit.stalled).Stop()
	return interruptibly(ctx, func() error { return s.stream.SendMsg(reply) })
}

// note reports whether a checkpoint differs from those before it.
func (s *subscription) note(checkpoint *client.Checkpoint) (moved bool) {
	if member := checkpoint.GetMemberId(); member != s.member { // it changes if the member expires
		s.readers.byMember.Delete(s.member)
		s.readers.byMember.Store(member, s.audit)
		s.member = member
	}
	for _, mark := range checkpoint.GetMarks() {
		if now := (place{mark.GetPosition().GetOffset(), mark.GetGeneration()}); s.sent[mark.GetPartition()] != now {
			s.sent[mark.GetPartition()], moved = now, true
		}
	}
	return moved
}
