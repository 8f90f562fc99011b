package store_test

import (
	"errors"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/goleak"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/leatstream/leat/sc/store"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	notes store.Kind[*wrapperspb.StringValue] = "note"
	blobs store.Kind[*wrapperspb.BytesValue]  = "blob"
)

func config(t *testing.T) store.Config {
	return store.Config{NodeID: 1, ClusterID: "c", Dir: filepath.Join(t.TempDir(), "sc"), Found: true}
}

func open(t *testing.T, cfg store.Config) *store.Store {
	t.Helper()
	s, err := store.Open(t.Context(), cfg)
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	return s
}

// snapshotted returns the config of a closed store that has counted to 250, and
// has taken a snapshot past entry 200.
func snapshotted(t *testing.T) store.Config {
	cfg := config(t)
	cfg.SnapshotBytes = 1000
	s := open(t, cfg)
	for range 250 {
		must(t, s.Update(t.Context(), increment))
	}
	for late := []string(nil); len(late) == 0; runtime.Gosched() {
		late, _ = filepath.Glob(filepath.Join(cfg.Dir, "snapshots", "2-2??-*[0-9]")) // term, index, time
	}
	must(t, s.Close())
	cfg.Found = false
	return cfg
}

// openFails checks that Open returns an error of a reason that holds some text.
func openFails(t *testing.T, cfg store.Config, reason error, text string) {
	t.Helper()
	s, err := store.Open(t.Context(), cfg)
	if err == nil {
		must(t, s.Close())
	}
	if !errors.Is(err, reason) || !strings.Contains(err.Error(), text) {
		t.Fatalf("Open returned %v, want %q and %q", err, reason, text)
	}
}

// putting returns a decision to write each name as a note that holds it.
func putting(names ...string) func(*store.Txn) error {
	return func(txn *store.Txn) error {
		for _, name := range names {
			notes.Put(txn, name, wrapperspb.String(name))
		}
		return nil
	}
}

func commit(t *testing.T, state *store.State, decide func(*store.Txn) error) {
	t.Helper()
	txn := state.View().Begin()
	must(t, decide(txn))
	must(t, state.Commit(txn))
}

func texts(values []*wrapperspb.StringValue) (all []string) {
	for _, value := range values {
		all = append(all, value.GetValue())
	}
	return all
}

func wantNotes(t *testing.T, view store.View, want ...string) {
	t.Helper()
	equal(t, texts(notes.List(view, "")), want)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got error %v, want %v", err, want)
	}
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("(-want +got):\n%s", diff)
	}
}
