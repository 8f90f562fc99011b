package store_test

import (
	"context"
	"crypto/rand"
	"iter"
	"strconv"
	"testing"

	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/leatstream/leat/internal/wire"
	"github.com/leatstream/leat/sc/store"
)

func deleting(name string) func(*store.Txn) error {
	return func(txn *store.Txn) error {
		notes.Delete(txn, name)
		return nil
	}
}

func TestEveryReadIsAGuard(t *testing.T) {
	get := func(name string) func(*store.Txn) { return func(txn *store.Txn) { notes.Get(txn, name) } }
	list := func(txn *store.Txn) { notes.List(txn, "a/") }
	page := func(txn *store.Txn) { notes.Page(txn, "", 1) }
	swap := func(txn *store.Txn) error {
		notes.Delete(txn, "a/1")
		return putting("a/2")(txn)
	}
	for name, c := range map[string]struct {
		read      func(*store.Txn)
		meanwhile func(*store.Txn) error
		want      error
	}{
		"rewritten":             {get("a/1"), putting("a/1"), store.ErrConflict},
		"deleted":               {get("a/1"), deleting("a/1"), store.ErrConflict},
		"created":               {get("a/2"), putting("a/2"), store.ErrConflict},
		"longer name written":   {get("a/1"), putting("a/10"), nil},
		"added to a list":       {list, putting("a/2"), store.ErrConflict},
		"removed from a list":   {list, deleting("a/3"), store.ErrConflict},
		"swapped in a list":     {list, swap, store.ErrConflict},
		"written beside a list": {list, putting("b"), nil},
		"added to a page":       {page, putting("a/0"), store.ErrConflict},
		"written beyond a page": {page, putting("b"), nil},
	} {
		t.Run(name, func(t *testing.T) {
			state := store.NewState()
			commit(t, state, putting("a/1", "a/3", "b"))
			txn := state.View().Begin()
			c.read(txn)
			must(t, putting("x/1", "x/2")(txn))
			commit(t, state, c.meanwhile)

			wantError(t, state.Commit(txn), c.want)
			written := map[error]int{nil: 2, store.ErrConflict: 0}[c.want]
			equal(t, len(notes.List(state.View(), "x/")), written)
		})
	}
}

func TestViewNeverChanges(t *testing.T) {
	state := store.NewState()
	commit(t, state, putting("a", "b"))
	view := state.View()
	note, _ := notes.Get(view, "a")
	note.Value = "scribbled"
	commit(t, state, deleting("b"))

	wantNotes(t, view, "a", "b")
	wantNotes(t, state.View(), "a")
	equal(t, state.View().Revision(), view.Revision()+1)
}

func TestPagesCoverAKindOnce(t *testing.T) {
	state := store.NewState()
	commit(t, state, putting("a", "b", "c", "d"))
	first, next := notes.Page(state.View(), "", 2)
	second, end := notes.Page(state.View(), next, 2)
	equal(t, [][]string{texts(first), texts(second)}, [][]string{{"a", "b"}, {"c", "d"}})
	equal(t, end, "")
}

func TestUnstorableTransactionsAreRefused(t *testing.T) {
	state := store.NewState()
	txn := state.View().Begin()
	blobs.Put(txn, "big", wrapperspb.Bytes(noise(store.MaxEntryBytes)))
	wantError(t, state.Commit(txn), wire.TooLarge)

	txn = state.View().Begin()
	notes.Put(txn, "bad", wrapperspb.String("\xff"))
	wantError(t, state.Commit(txn), wire.Invalid)
	equal(t, state.View().Revision(), 0)
}

func noise(size int) []byte {
	data := make([]byte, size)
	rand.Read(data)
	return data
}

func watch(t *testing.T, changes iter.Seq[store.Change]) (next func() store.Change) {
	pull, stop := iter.Pull(changes)
	t.Cleanup(stop)
	return func() store.Change {
		change, _ := pull()
		return change
	}
}

func TestWatchGathersWhatAWatcherMissed(t *testing.T) {
	state := store.NewState()
	commit(t, state, putting("a"))
	next := watch(t, state.Watch(t.Context()))
	first := next()
	equal(t, first.Resync, true)
	wantNotes(t, first.View, "a")

	commit(t, state, putting("c", "b"))
	commit(t, state, putting("b"))
	commit(t, state, deleting("a"))
	second := next()
	equal(t, second.Resync, false)
	equal(t, second.Keys, []store.Key{{"note", "a"}, {"note", "b"}, {"note", "c"}})
	wantNotes(t, second.View, "b", "c")
}

func quietly(decide func(*store.Txn) error) func(*store.Txn) error {
	return func(txn *store.Txn) error {
		txn.Quiet()
		return decide(txn)
	}
}

func TestAQuietWriteIsGuardedButNotAnnounced(t *testing.T) {
	state := store.NewState()
	commit(t, state, putting("a"))
	next := watch(t, state.Watch(t.Context()))
	next()
	late := state.View().Begin()
	must(t, putting("c")(late))
	notes.Get(late, "a")

	commit(t, state, quietly(putting("a")))
	equal(t, state.View().Revision(), 1)
	wantError(t, state.Commit(late), store.ErrConflict)
	commit(t, state, putting("b"))
	equal(t, next().Keys, []store.Key{{"note", "b"}})
}

func TestWatchResynchronisesAfterAGap(t *testing.T) { // C3
	state := store.NewState()
	next := watch(t, state.Watch(t.Context()))
	next()
	var names []string
	for i := range store.MaxHistory {
		names = append(names, strconv.Itoa(i))
	}
	commit(t, state, putting(names...))
	equal(t, len(next().Keys), store.MaxHistory)

	commit(t, state, putting(append(names, "one more")...))
	equal(t, next().Resync, true)

	commit(t, state, putting("a"))
	equal(t, next().Keys, []store.Key{{"note", "a"}})
}

func TestWatchEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	changes := 0
	for range store.NewState().Watch(ctx) {
		changes++
		go cancel()
	}
	equal(t, changes, 1)
}
