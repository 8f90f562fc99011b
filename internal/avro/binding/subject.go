package binding

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"

	"github.com/leatstream/leat/internal/avro"
	"github.com/leatstream/leat/internal/wire"
)

const (
	// trustTime is how long a listing serves, and so how long a running producer can use a deleted version.
	trustTime = time.Second
	// restTime is how much longer it serves each time that the controllers do not answer.
	restTime = 5 * time.Second
	// attemptTime bounds one question, and recheckTime one whose earlier answer will do.
	attemptTime = 5 * time.Second
	recheckTime = time.Second
	// Past these, values with unknown IDs wait for their refusal, and share the next question.
	listsPerSecond = 100
	listBurst      = 10
	// versionBytes is about what a listing holds for a version, besides its schema.
	versionBytes = 64
)

// A listing is what the registry has said of a subject's live versions.
type listing struct {
	subject        string
	asked, expires time.Time
	revision       uint64 // of the metadata, that had been reached when it was asked for
	// begun is the oldest that its schemas may be, since an import can give an ID to another.
	begun time.Time
	// live has each ID's schema, once a value has needed it.
	live map[int32]*atomic.Pointer[avro.Schema]
}

// passes reports whether the listing, which may be nil, is all that it takes to accept a value.
func (l *listing) passes(value []byte) bool {
	if l == nil || time.Until(l.expires) <= 0 {
		return false
	}
	t := trial{listing: l}
	return t.check(value) == nil && t.lacking == nil
}

func (l *listing) size() int {
	size := len(l.subject) + len(l.live)*versionBytes
	for _, loaded := range l.live {
		if schema := loaded.Load(); schema != nil {
			size += schema.Size()
		}
	}
	return size
}

// A subject keeps its latest listing, and lets one caller at a time ask for the next.
type subject struct {
	name   string
	list   List
	latest atomic.Pointer[listing]
	turn   *semaphore.Weighted
	pace   *rate.Limiter
}

func newSubject(name string, list List) *subject {
	return &subject{name: name, list: list, turn: semaphore.NewWeighted(1), pace: rate.NewLimiter(listsPerSecond, listBurst)}
}

// current returns a recent listing or, while the controllers are silent, the last that they gave:
// a partition takes records without them.
func (s *subject) current(ctx context.Context, now time.Time, revision uint64) (*listing, error) {
	last := s.latest.Load()
	if last == nil {
		return s.relist(ctx, now, revision, attemptTime)
	}
	if now.Before(last.expires) && last.revision >= revision {
		return last, nil
	}
	l, err := s.relist(ctx, now.Add(-trustTime), revision, recheckTime)
	if !wire.Passing(err) {
		return l, err
	}
	prolonged := *last
	prolonged.expires, prolonged.revision = time.Now().Add(restTime), max(last.revision, revision)
	s.latest.CompareAndSwap(last, &prolonged)
	return &prolonged, nil
}

// relist returns a listing that was asked for no earlier than since.
func (s *subject) relist(ctx context.Context, since time.Time, revision uint64, limit time.Duration) (*listing, error) {
	limited, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	l, err := s.askInTurn(limited, since, revision)
	switch {
	case err == nil:
		return l, nil
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case limited.Err() != nil || errors.Is(err, context.DeadlineExceeded):
		return nil, wire.Unavailable.Errorf("subject %q cannot be looked up, as the controllers have not answered for %s", s.name, limit)
	case wire.Passing(err):
		return nil, wire.Unavailable.Errorf("subject %q cannot be looked up: %v", s.name, err)
	}
	return nil, err
}

func (s *subject) askInTurn(ctx context.Context, since time.Time, revision uint64) (*listing, error) {
	if err := s.turn.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer s.turn.Release(1)
	last := s.latest.Load()
	if last != nil {
		if !last.asked.Before(since) && last.revision >= revision {
			return last, nil
		}
		revision = max(revision, last.revision)
	}
	if !wire.Pause(ctx, s.pace.Reserve().Delay()) {
		return nil, ctx.Err()
	}
	asked := time.Now()
	ids, err := s.list(ctx, s.name)
	if err != nil && !errors.Is(err, wire.SubjectNotFound) {
		return nil, err
	}
	l := &listing{subject: s.name, asked: asked, begun: asked, expires: time.Now().Add(trustTime), revision: revision, live: map[int32]*atomic.Pointer[avro.Schema]{}}
	if last != nil && last.revision == revision && asked.Sub(last.begun) < trustTime {
		l.begun = last.begun // or each unknown ID would have all the known schemas fetched again
	}
	for _, id := range ids {
		l.live[id] = new(atomic.Pointer[avro.Schema])
	}
	s.latest.Store(l)
	return l, nil
}
