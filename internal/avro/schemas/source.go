// Package schemas finds registered Avro schemas, in the cluster or an outside registry,
// and keeps them parsed.
package schemas

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/leatstream/leat/internal/avro"
	"github.com/leatstream/leat/internal/wire"
)

const (
	keptBytes = 32 << 20
	// attemptTime bounds one question, and recheckTime one whose earlier answer will do.
	attemptTime = 10 * time.Second
	recheckTime = time.Second
	// restTime is how long earlier answers then do without a question, if that one goes unanswered.
	restTime = 5 * time.Second
	// Past these, whoever is told that a schema is unknown waits before it can ask again.
	denialsPerSecond = 200
	denialBurst      = 200
)

// A Schema is a parsed schema and its ID.
type Schema struct {
	*avro.Schema
	ID int32
}

// Text is a schema as a registry has it.
type Text struct {
	ID     int32
	Schema string
	// References are all the schemas that it needs, deepest first.
	References []string
}

// A Fetch asks a registry once. Its error is a denial if the registry says no, and is
// wire.Passing if it says nothing.
type Fetch func(context.Context, Ref) (Text, error)

type denial struct{ error }

func denyf(format string, args ...any) error { return denial{fmt.Errorf(format, args...)} }

// IsDenial reports whether err is a registry's word that it has no such schema, or none that
// can be read as Avro. No other error says anything about the record that named the schema.
func IsDenial(err error) bool {
	_, ok := errors.AsType[denial](err)
	return ok
}

// A Source is one registry behind a cache. It is safe for concurrent use, and has no
// goroutine of its own. Its errors are those of Fetch.
type Source struct {
	fetch Fetch
	// trust is how much older than asked for the schema of an ID may be.
	trust   time.Duration
	answers *Shelf[Ref, answer]
	denials *rate.Limiter
	// silent is when the registry last let a question time out, or nil.
	silent atomic.Pointer[time.Time]

	mu     sync.Mutex
	asking map[Ref]chan struct{} // closed when the question is over
}

type answer struct {
	schema Schema
	text   Text
	denial error
	asked  time.Time
}

// NewSource returns a source with an empty cache.
func NewSource(fetch Fetch) *Source {
	return &Source{
		fetch:   fetch,
		answers: NewShelf[Ref, answer](keptBytes),
		denials: rate.NewLimiter(denialsPerSecond, denialBurst),
		asking:  map[Ref]chan struct{}{},
	}
}

// Find returns what the registry has said about ref at since or later, and asks if it must.
// A schema is registered before a record can name it, so with the time at which some records
// arrived, one denial serves them all and none is out of date.
//
// While the registry is silent, an ID or a fingerprint keeps the schema that it had.
func (s *Source) Find(ctx context.Context, ref Ref, since time.Time) (Schema, error) {
	kept, ok := s.answers.Get(ref)
	willDo, limit := ok && kept.denial == nil && ref.Subject == "", attemptTime
	if willDo {
		since, limit = since.Add(-s.trust), recheckTime
	}
	if ok && !kept.asked.Before(since) || willDo && s.resting() {
		return kept.schema, kept.denial
	}
	limited, cancel := context.WithTimeoutCause(ctx, limit, wire.Unavailable.Errorf("the schema registry has not answered for %v", limit))
	defer cancel()
	fresh, err := s.askInTurn(limited, ref, since)
	switch {
	case ctx.Err() != nil:
		return Schema{}, ctx.Err()
	case err != nil && limited.Err() != nil:
		err = context.Cause(limited)
		s.silent.Store(new(time.Now()))
	case fresh.denial != nil && !wire.Pause(ctx, s.denials.Reserve().Delay()):
		return Schema{}, ctx.Err()
	}
	if willDo && wire.Passing(err) {
		return kept.schema, nil
	} else if err != nil {
		return Schema{}, err
	}
	return fresh.schema, fresh.denial
}

func (s *Source) resting() bool {
	silent := s.silent.Load()
	return silent != nil && time.Since(*silent) < restTime
}

// askInTurn lets one caller at a time ask about ref. The others may find its answer good enough.
func (s *Source) askInTurn(ctx context.Context, ref Ref, since time.Time) (answer, error) {
	leave, err := s.takeTurn(ctx, ref)
	if err != nil {
		return answer{}, err
	}
	defer leave()
	if kept, ok := s.answers.Get(ref); ok && !kept.asked.Before(since) {
		return kept, nil
	}
	a := answer{asked: time.Now()}
	if a.text, err = s.fetch(ctx, ref); err == nil {
		a.schema, err = s.parse(a.text)
	}
	switch {
	case IsDenial(err):
		a = answer{denial: err, asked: a.asked}
		s.answers.Put(ref, a, len(ref.Subject)+len(err.Error()))
	case err != nil:
		return answer{}, err
	default:
		s.answers.Put(ref, a, a.schema.Size())
		s.answers.Put(Ref{ID: a.schema.ID}, a, a.schema.Size())
	}
	return a, nil
}

func (s *Source) takeTurn(ctx context.Context, ref Ref) (leave func(), err error) {
	s.mu.Lock()
	for s.asking[ref] != nil {
		other := s.asking[ref]
		s.mu.Unlock()
		select {
		case <-other:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		s.mu.Lock()
	}
	over := make(chan struct{})
	s.asking[ref] = over
	s.mu.Unlock()
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.asking, ref)
		close(over)
	}, nil
}

// parse does not repeat its work for a schema that is still what it was.
func (s *Source) parse(text Text) (Schema, error) {
	kept, ok := s.answers.Get(Ref{ID: text.ID})
	if ok && kept.denial == nil && kept.text.Schema == text.Schema && slices.Equal(kept.text.References, text.References) {
		return kept.schema, nil
	}
	parsed, err := avro.ParseWritten(text.Schema, text.References...)
	if err != nil {
		return Schema{}, denyf("the registry's schema %d cannot be used: %v", text.ID, err)
	}
	return Schema{parsed, text.ID}, nil
}
