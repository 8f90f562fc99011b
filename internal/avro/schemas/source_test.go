package schemas_test

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/leatstream/leat/internal/avro/schemas"
	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

// A controller takes a millisecond over each question. Its every subject has schema 1.
type controller struct {
	mu        sync.Mutex
	texts     map[int32]string
	down      bool
	questions int
}

func inCluster(t *testing.T, test func(*testing.T, *controller, *schemas.Source)) {
	synctest.Test(t, func(t *testing.T) {
		c := &controller{texts: map[int32]string{1: `"int"`}}
		test(t, c, schemas.InCluster(c.describe))
	})
}

func (c *controller) describe(_ context.Context, req *leatv1.DescribeSchemaRequest) (*leatv1.DescribeSchemaResponse, error) {
	time.Sleep(time.Millisecond)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.questions++
	id := max(req.GetId(), 1)
	switch {
	case c.down:
		return nil, wire.Unavailable.Errorf("no leader")
	case c.texts[id] == "":
		return nil, wire.SchemaNotFound.Errorf("none")
	}
	return &leatv1.DescribeSchemaResponse{Schema: &leatv1.Schema{Id: id, Text: c.texts[id]}}, nil
}

func (c *controller) wantQuestions(t *testing.T, want int) {
	t.Helper()
	if c.questions != want {
		t.Errorf("%d questions, want %d", c.questions, want)
	}
}

func wantText(t *testing.T, want string) func(schemas.Schema, error) {
	return func(got schemas.Schema, err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		} else if got.Compact() != want {
			t.Errorf("got %s, want %s", got.Compact(), want)
		}
	}
}

func TestCallersShareOneAnswer(t *testing.T) {
	inCluster(t, func(t *testing.T, c *controller, source *schemas.Source) {
		var callers sync.WaitGroup
		since := time.Now()
		for range 50 {
			callers.Go(func() { wantText(t, `"int"`)(source.Find(t.Context(), schemas.Ref{ID: 1}, since)) })
		}
		callers.Wait()
		c.wantQuestions(t, 1)
	})
}

func TestKnownSchemasDoNotEachWaitForASilentRegistry(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		text, silent := `"int"`, false
		source := schemas.NewSource(func(ctx context.Context, ref schemas.Ref) (schemas.Text, error) {
			if silent {
				<-ctx.Done()
			}
			return schemas.Text{ID: ref.ID, Schema: text}, ctx.Err()
		})
		findAll := func() time.Duration {
			time.Sleep(time.Minute)
			began := time.Now() // on the bubble's clock
			for id := range int32(100) {
				wantText(t, text)(source.Find(t.Context(), schemas.Ref{ID: id + 1}, began))
			}
			return time.Since(began)
		}
		findAll()
		silent = true
		if took := findAll(); took > time.Second {
			t.Errorf("they took %v", took)
		}
		text, silent = `"long"`, false
		findAll()
	})
}

func TestADenialHoldsOnlyForRecordsThatCameBeforeIt(t *testing.T) {
	inCluster(t, func(t *testing.T, c *controller, source *schemas.Source) {
		arrived := time.Now()
		for range 100 {
			if _, err := source.Find(t.Context(), schemas.Ref{ID: 2}, arrived); !schemas.IsDenial(err) {
				t.Fatal(err)
			}
		}
		c.wantQuestions(t, 1)
		c.texts[2] = `"long"`
		wantText(t, `"long"`)(source.Find(t.Context(), schemas.Ref{ID: 2}, time.Now()))
	})
}

func TestAFloodOfUnknownIDsIsPacedAndHoldsUpNoOther(t *testing.T) {
	inCluster(t, func(t *testing.T, _ *controller, source *schemas.Source) {
		began := time.Now() // on the bubble's clock
		var flood sync.WaitGroup
		for id := range int32(1200) {
			flood.Go(func() {
				if _, err := source.Find(t.Context(), schemas.Ref{ID: id + 2}, time.Now()); !schemas.IsDenial(err) {
					t.Error(err)
				}
			})
		}
		time.Sleep(time.Second)
		wantText(t, `"int"`)(source.Find(t.Context(), schemas.Ref{ID: 1}, time.Now()))
		known := time.Since(began)
		flood.Wait()
		if all := time.Since(began); known > time.Second+time.Millisecond || all < 5*time.Second {
			t.Errorf("the known ID came at %v, and the last denial at %v", known, all)
		}
	})
}

func TestAnImportOverAPurgedIDReachesNewStreams(t *testing.T) {
	inCluster(t, func(t *testing.T, c *controller, source *schemas.Source) {
		first, _ := source.Find(t.Context(), schemas.Ref{ID: 1}, time.Now())
		if again, _ := source.Find(t.Context(), schemas.Ref{ID: 1}, time.Now()); again != first {
			t.Error("the same text was parsed again")
		}
		c.texts[1] = `"string"`
		wantText(t, `"string"`)(source.Find(t.Context(), schemas.Ref{ID: 1}, time.Now()))
	})
}

func TestInAnOutageAnIDKeepsItsSchemaAndASubjectWaits(t *testing.T) {
	inCluster(t, func(t *testing.T, c *controller, source *schemas.Source) {
		subject := schemas.Ref{Subject: "s"}
		wantText(t, `"int"`)(source.Find(t.Context(), subject, time.Now()))
		c.down = true
		wantText(t, `"int"`)(source.Find(t.Context(), schemas.Ref{ID: 1}, time.Now()))
		_, err := source.Await(t.Context(), subject, time.Now(), schemas.Patience, func(error) {})
		if !errors.Is(err, wire.Unavailable) || schemas.IsDenial(err) {
			t.Errorf("got %v", err)
		}
		began := time.Now()
		wantText(t, `"int"`)(source.Await(t.Context(), subject, began, 0, func(error) { c.down = time.Since(began) < time.Hour }))
	})
}

func TestARegistryThatHangsIsAnOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		source := schemas.NewSource(func(ctx context.Context, _ schemas.Ref) (schemas.Text, error) {
			<-ctx.Done()
			return schemas.Text{}, ctx.Err()
		})
		if _, err := source.Find(t.Context(), schemas.Ref{ID: 1}, time.Now()); !errors.Is(err, wire.Unavailable) {
			t.Errorf("got %v", err)
		}
		hurried, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if _, err := source.Find(hurried, schemas.Ref{ID: 1}, time.Now()); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v", err)
		}
	})
}

func TestAShelfKeepsTheLatestThatFit(t *testing.T) {
	shelf := schemas.NewShelf[string, int](3 << 20)
	wantKept := func(want string) {
		t.Helper()
		for _, key := range []string{"a", "b", "c", "d"} {
			if _, ok := shelf.Get(key); ok != strings.Contains(want, key) {
				t.Errorf("%s is kept: %v; want %s", key, ok, want)
			}
		}
	}
	for _, key := range []string{"a", "b", "a", "a", "c"} {
		shelf.Put(key, 0, 1<<20)
	}
	wantKept("ac")
	shelf.Put("d", 0, 9<<20)
	wantKept("d")
	shelf.Put("a", 0, 1)
	shelf.Put("b", 0, 1)
	wantKept("ab")
}

var refs = map[string]schemas.Ref{
	"7": {ID: 7}, "a": {Subject: "a"}, "a:2": {Subject: "a", Version: 2}, "7:latest": {Subject: "7"},
	"a:b": {Subject: "a:b"}, "a:1:3": {Subject: "a:1", Version: 3},
	"": {}, "0": {}, "2147483648": {}, "a:0": {}, ":1": {},
}

func TestParseRef(t *testing.T) {
	for text, want := range refs {
		if got, err := schemas.ParseRef(text); (err != nil) != (want == schemas.Ref{}) || err == nil && got != want {
			t.Errorf("%q is %+v, %v", text, got, err)
		}
	}
}

func FuzzParseRef(f *testing.F) {
	for text := range refs {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if ref, err := schemas.ParseRef(text); err == nil && (ref.ID > 0 == (ref.Subject != "") || ref.Version < 0 || !strings.HasPrefix(text, ref.Subject)) {
			t.Errorf("%q is %+v", text, ref)
		}
	})
}
