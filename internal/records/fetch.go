package records

import (
	"context"
	"errors"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/wire"
)

const (
	maxWait = time.Minute
	// scanTime is how long a Fetch looks for records that its chain does not drop.
	scanTime = 20 * time.Second
)

var (
	errEnough = errors.New("the reply is ready")
	errTimeUp = errors.New("the time to wait is over")
)

// fetch keeps nothing between calls, so the next may go to any node.
func (s *server) fetch(ctx context.Context, receive func(any) error) (any, error) {
	r, err := s.newReader(ctx, receive)
	if err != nil {
		return nil, err
	}
	defer r.release()
	if r.request.GetGroup() != "" {
		return nil, wire.Invalid.Errorf("a member of a group has to stay connected: use Subscribe, or Fetch with a consumer")
	}

	ctx, end := s.UntilDraining(ctx)
	defer end(nil)

	// What is there already is read first, or a short wait could end before any of it came.
	f := &fetcher{reader: r}
	if err := f.read(ctx, scanTime, client.StopAtEnd()); err != nil {
		return nil, err
	}
	if wait := min(milliseconds(r.request.GetWaitMs()), maxWait); f.atEnd && wait > 0 && r.count == 0 && !f.toCommit {
		if !r.named {
			r.options = append(r.options, client.FromBookmark(string(f.cursor)))
		}
		if err := f.read(ctx, wait); err != nil {
			return nil, err
		}
		f.atEnd = r.count == 0
	}
	return r.turn(f.cursor, f.atEnd)
}

// A fetcher makes one reply.
type fetcher struct {
	*reader
	cursor   []byte
	atEnd    bool
	toCommit bool // a position has moved
}

// read fills the page from a new consumer, for at most some time. With no option to stop at
// the end, it stops at the first pause after a record.
func (f *fetcher) read(ctx context.Context, patience time.Duration, stopAtEnd ...client.ConsumerOption) error {
	filling, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	pause := client.OnIdle(func() {
		if len(stopAtEnd) == 0 && f.count > 0 {
			stop(errEnough)
		}
	})
	if err := f.open(ctx, append(stopAtEnd, pause)...); err != nil {
		return err
	}
	defer f.closeConsumer()
	defer time.AfterFunc(patience, func() { stop(errTimeUp) }).Stop()

	err := f.fill(filling, f.endPage)
	failed := err != nil && !errors.Is(err, errEnough) && !errors.Is(err, errTimeUp)
	// The records before a failure are returned, and the next call comes to it again.
	if failed && (len(f.encoded) == 0 || errors.Is(err, client.ErrConsumerFenced)) {
		return err
	}
	f.atEnd = err == nil
	return f.takeCursor(ctx)
}

func (f *fetcher) takeCursor(ctx context.Context) error {
	if !f.named {
		f.cursor = f.bookmark()
		return nil
	}
	checkpoint, err := f.consumer.Checkpoint(ctx)
	if err != nil {
		return err
	}
	checkpoint.MemberId, checkpoint.Sequence = "", 0 // it is about to leave
	f.toCommit = len(checkpoint.GetMarks()) > 0
	f.cursor, err = proto.Marshal(checkpoint)
	return err
}

// endPage leaves out a source whose outputs do not all fit, if its position is to be stored:
// that cannot lie among them.
func (f *fetcher) endPage(sameSource bool, size int) error {
	if !sameSource || !f.named {
		return errEnough
	}
	size += len(f.encoded) - f.sourceAt + cursorRoom
	f.dropSource()
	return f.tooLarge(size)
}
