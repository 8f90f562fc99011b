package binding_test

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/leatstream/leat/internal/avro"
	"github.com/leatstream/leat/internal/avro/binding"
	"github.com/leatstream/leat/internal/avro/schemas"
	"github.com/leatstream/leat/internal/wire"
)

// A registry has one subject, and a validator of its own. Time in these tests is synctest's.
type registry struct {
	*binding.Validator
	t              *testing.T
	live           map[int32]string
	silent         bool
	lists, fetches int
}

func run(t *testing.T, test func(*registry)) {
	synctest.Test(t, func(t *testing.T) {
		r := &registry{t: t, live: map[int32]string{1: `"boolean"`}}
		r.Validator = binding.New(schemas.NewSource(r.fetch), r.list)
		test(r)
	})
}

func (r *registry) answer(ctx context.Context) error {
	if r.silent {
		<-ctx.Done()
	}
	return ctx.Err()
}

func (r *registry) fetch(ctx context.Context, ref schemas.Ref) (schemas.Text, error) {
	r.fetches++
	return schemas.Text{ID: ref.ID, Schema: r.live[ref.ID]}, r.answer(ctx)
}

func (r *registry) list(ctx context.Context, _ string) ([]int32, error) {
	r.lists++
	return slices.Collect(maps.Keys(r.live)), r.answer(ctx)
}

func framed(id int32, datum string) []byte { return append(avro.AppendConfluent(nil, id), datum...) }

func (r *registry) want(want error, id int32, datum string) {
	r.t.Helper()
	if err := r.Check(r.t.Context(), "s", framed(id, datum)); !errors.Is(err, want) {
		r.t.Errorf("%q of schema %d: got %v, want %v", datum, id, err, want)
	}
}

func TestAnOutageIsNoVerdictAndKnownSchemasOutlastIt(t *testing.T) {
	run(t, func(r *registry) {
		r.silent = true
		r.want(wire.Unavailable, 1, "\x01")
		r.silent = false
		r.want(nil, 1, "\x01")

		r.silent = true
		time.Sleep(time.Hour)
		r.want(nil, 1, "\x01")
		lists := r.lists
		r.want(nil, 1, "\x00")
		r.want(wire.Nonconforming, 1, "\x01 and more")
		if r.lists != lists {
			t.Error("each value waits for the silent registry")
		}
		r.want(wire.Unavailable, 2, "\x01")
	})
}

func TestChangesToTheSubjectAreFollowed(t *testing.T) {
	run(t, func(r *registry) {
		r.want(wire.Nonconforming, 2, "raw")
		time.Sleep(time.Nanosecond)
		r.live[2] = `"bytes"` // which has no length in this framing
		r.want(nil, 2, "raw")
		r.want(nil, 1, "\x01")

		r.live = map[int32]string{1: `"null"`} // by a hard delete and an import
		time.Sleep(2 * time.Second)
		r.want(wire.Nonconforming, 2, "raw")
		r.want(wire.Nonconforming, 1, "\x01")
		r.want(nil, 1, "")
	})
}

func TestAFloodOfUnknownIDsIsNoFloodOfQuestions(t *testing.T) {
	run(t, func(r *registry) {
		const senders, each = 50, 100
		began := time.Now()
		var sending sync.WaitGroup
		for sender := range int32(senders) {
			sending.Go(func() {
				for i := range int32(each) {
					time.Sleep(time.Duration(1+sender) * time.Microsecond)
					r.want(wire.Nonconforming, 2+sender*each+i, "\x01")
				}
			})
		}
		sending.Wait()
		if most := 10 + 100*time.Since(began).Seconds() + 1; float64(r.lists) > most || r.lists > 2*each {
			t.Errorf("%d questions were asked in %s", r.lists, time.Since(began))
		}
	})
}

func TestUnknownIDsDoNotHaveTheKnownSchemasFetchedAgain(t *testing.T) {
	run(t, func(r *registry) {
		for range 50 {
			time.Sleep(time.Millisecond)
			r.want(wire.Nonconforming, 2, "\x01")
			r.want(nil, 1, "\x01")
		}
		if r.fetches != 1 {
			t.Errorf("the schema was fetched %d times", r.fetches)
		}
		r.live[1] = `"null"` // by a hard delete and an import
		for range 200 {
			time.Sleep(10 * time.Millisecond)
			r.want(wire.Nonconforming, 2, "\x01")
		}
		r.want(nil, 1, "")
	})
}

func TestABatchOfManyVersionsTakesTwoPassesAndBlamesItsFirstBadValue(t *testing.T) {
	run(t, func(r *registry) {
		var values [][]byte
		for id := range int32(20) {
			r.live[id+1] = `"boolean"`
			values = append(values, framed(id+1, "\x01"))
		}
		values = append(values, framed(3, "\x01 and more"), []byte("not framed"))
		passes, blamed := 0, 0
		err := r.Validate(r.t.Context(), "s", 0, func(check func([]byte) error) (err error) {
			passes++
			blamed = slices.IndexFunc(values, func(value []byte) bool { err = check(value); return err != nil })
			return err
		})
		if passes != 2 || blamed != 20 || !errors.Is(err, wire.Nonconforming) {
			t.Errorf("%d passes blamed value %d: %v", passes, blamed, err)
		}
	})
}
