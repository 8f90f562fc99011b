// Package binding judges the values of topics that are bound to a subject.
package binding

import (
	"context"
	"slices"
	"time"

	"github.com/leatstream/leat/internal/avro"
	"github.com/leatstream/leat/internal/avro/schemas"
	"github.com/leatstream/leat/internal/wire"
)

// keptBytes bounds what is remembered of subjects.
const keptBytes = 32 << 20

// A List asks the registry once for the IDs of a subject's live versions.
type List func(ctx context.Context, subject string) ([]int32, error)

// A Validator takes a Confluent-framed value whose ID is that of a live version of the subject, and
// whose datum conforms to that schema. It is safe for concurrent use, and has no goroutine of its own.
type Validator struct {
	source   *schemas.Source
	list     List
	subjects *schemas.Shelf[string, *subject]
}

// New returns a validator that has yet to ask anything.
func New(source *schemas.Source, list List) *Validator {
	return &Validator{source: source, list: list, subjects: schemas.NewShelf[string, *subject](keptBytes)}
}

// Check judges one value. It is a client.ValueCheck.
func (v *Validator) Check(ctx context.Context, subject string, value []byte) error {
	if s, ok := v.subjects.Get(subject); ok && s.latest.Load().passes(value) {
		return nil
	}
	return v.Validate(ctx, subject, 0, func(check func([]byte) error) error { return check(value) })
}

// Validate is that of spu.Validator. It makes one pass unless it has something to ask.
func (v *Validator) Validate(ctx context.Context, name string, revision uint64, pass func(check func(value []byte) error) error) error {
	arrived, s := time.Now(), v.subject(name)
	l, err := s.current(ctx, arrived, revision)
	for err == nil {
		t := &trial{listing: l}
		verdict := pass(t.check)
		switch {
		case t.unlisted && l.asked.Before(arrived): // it may have been registered a moment ago
			l, err = s.relist(ctx, arrived, revision, attemptTime)
		case len(t.lacking) > 0:
			err = v.load(ctx, s, l, t.lacking)
		default:
			return verdict
		}
	}
	return err
}

func (v *Validator) subject(name string) *subject {
	s, ok := v.subjects.Get(name)
	if !ok {
		s = newSubject(name, v.list)
		v.subjects.Put(name, s, len(name))
	}
	return s
}

func (v *Validator) load(ctx context.Context, s *subject, l *listing, ids []int32) error {
	for _, id := range ids {
		schema, err := v.source.Find(ctx, schemas.Ref{ID: id}, l.begun)
		if schemas.IsDenial(err) {
			return wire.Unavailable.Errorf("subject %q has just changed: %v", s.name, err)
		} else if err != nil {
			return err
		}
		l.live[id].Store(schema.Confluent())
	}
	v.subjects.Put(s.name, s, l.size())
	return nil
}

// A trial is one pass over some values.
type trial struct {
	*listing
	// id and schema are those of the latest value, and so most likely of the next.
	id     int32
	schema *avro.Schema

	lacking  []int32 // live IDs whose values went unchecked, for want of their schemas
	unlisted bool    // a value was refused for its ID
}

func (t *trial) check(value []byte) error {
	id, datum, err := avro.CutConfluent(value)
	if err != nil {
		return wire.Nonconforming.Errorf("the topic takes only Avro of subject %q, and %v", t.subject, err)
	}
	if t.schema == nil || id != t.id {
		loaded, live := t.live[id]
		if !live {
			t.unlisted = true
			return wire.Nonconforming.Errorf("the value names schema %d, which is no live version of the topic's subject %q: register it there first", id, t.subject)
		}
		if t.id, t.schema = id, loaded.Load(); t.schema == nil {
			t.lack(id)
			return nil
		}
	}
	if err := t.schema.Validate(datum); err != nil {
		return wire.Nonconforming.Errorf("the value does not conform to schema %d of subject %q: %v", id, t.subject, err)
	}
	return nil
}

func (t *trial) lack(id int32) {
	if at, found := slices.BinarySearch(t.lacking, id); !found {
		t.lacking = slices.Insert(t.lacking, at, id)
	}
}
