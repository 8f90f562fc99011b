package file

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/connector"
)

const (
	// nameHeader is the header that has a record's file's name.
	nameHeader = "file"

	// Places are saved after each pass, and within one after this much.
	checkpointBytes = 4 << 20
	checkpointFiles = 1000

	// Files stay open for a while after a change, so that one that is deleted is read to its end.
	maxHeld = 64
	holdFor = time.Minute
)

// A followed file is one that has been seen within the pattern.
type followed struct {
	place
	// entry is how it was last listed, with no name if it has gone, and since is when it began to be so.
	entry
	since time.Time
	// listedIn is the latest pass that found it.
	listedIn int
	// done says that nothing is to be had of it until it changes.
	done bool
	held *os.File
}

// A reader is a running source.
type reader struct {
	*Source
	env    *connector.Env
	out    connector.Outlet
	ledger *ledger

	folder   folder
	passes   int
	files    map[identity]*followed
	held     int
	buffer   []byte
	warnings map[string]int // the latest pass that had cause for each

	unsaved      map[identity]place
	unsavedBytes int
	busy         bool // something was sent in this pass
}

func newReader(s *Source, env *connector.Env, out connector.Outlet, l *ledger, places map[identity]place) *reader {
	r := &reader{
		Source: s, env: env, out: out, ledger: l,
		files: map[identity]*followed{}, warnings: map[string]int{}, unsaved: map[identity]place{},
	}
	for id, p := range places {
		if s.matches(p.label) {
			r.files[id] = &followed{place: p, entry: entry{id: id}, since: time.Now()}
		}
	}
	return r
}

func (r *reader) close() {
	for _, f := range r.files {
		r.release(f)
	}
}

// pass reads what is new in the folder, and returns how long to wait before the next.
func (r *reader) pass(ctx context.Context) (pause time.Duration, err error) {
	if r.folder, err = openFolder(r.env.Files, r.path); err != nil {
		return 0, err
	}
	defer r.folder.Close()
	r.passes, r.busy = r.passes+1, false
	entries, others, err := r.folder.list(func(name string) bool { return !r.whole || r.matches(name) })
	if err != nil {
		return 0, explain(r.path, err)
	}
	for _, name := range others {
		if r.matches(name) {
			r.warn(name, "it is not a regular file within the folder")
		}
	}
	for _, f := range r.survey(entries) {
		if err := cmp.Or(ctx.Err(), r.visit(ctx, f)); err != nil {
			return 0, err
		}
	}
	r.tidy()
	if pause = r.interval; !r.busy {
		pause = max(pause, time.Duration(len(entries))*pausePerFile)
	}
	return pause, r.checkpoint(ctx)
}

// survey takes in a listing, and returns the files that may have more to give, oldest first.
func (r *reader) survey(entries []entry) (due []*followed) {
	now := time.Now()
	for _, inPattern := range []bool{true, false} { // a file may have a name of each kind
		for _, e := range entries {
			f := r.files[e.id]
			if r.matches(e.name) != inPattern || f == nil && !inPattern || f != nil && f.listedIn == r.passes {
				continue
			}
			if f == nil {
				f = &followed{}
				r.files[e.id] = f
			}
			if f.entry != e {
				f.entry, f.since, f.done = e, now, false
			}
			if f.listedIn = r.passes; inPattern && f.label != e.name {
				f.label = e.name
				r.unsaved[f.id] = f.place
			}
		}
	}
	for _, f := range r.files {
		if f.listedIn == r.passes-1 && f.listedIn > 0 { // it has just gone
			f.name, f.since, f.done = "", now, false
		}
		if !f.done && (f.name != "" || f.held != nil) {
			due = append(due, f)
		}
	}
	slices.SortFunc(due, func(a, b *followed) int {
		return cmp.Or(cmp.Compare(a.modified, b.modified), cmp.Compare(a.rank(), b.rank()), cmp.Compare(a.name, b.name))
	})
	return due
}

// rank puts a rotated file before its successor, when their times are the same.
func (f *followed) rank() int {
	if f.name == f.label && f.Offset == 0 {
		return 1
	}
	return 0
}

func (r *reader) visit(ctx context.Context, f *followed) (err error) {
	settled := time.Since(f.since) >= r.settle
	if r.whole && !settled {
		return nil
	}
	file := f.held
	if file == nil {
		if file, err = r.folder.open(f.entry); err != nil {
			if !errors.Is(err, fs.ErrNotExist) {
				r.warn(f.name, err.Error())
			}
			return nil
		}
		if !r.whole && r.held < maxHeld {
			f.held, r.held = file, r.held+1
		} else {
			defer file.Close()
		}
	}
	if born := birthTime(file); born != f.Born {
		if f.Born != 0 && f.name != f.label { // a stranger has the inode
			r.forget(f)
			return nil
		}
		f.progress = progress{Born: born}
		r.unsaved[f.id] = f.place
	}
	if r.whole {
		return r.readWhole(ctx, f, file)
	}
	return r.readLines(ctx, f, file, settled)
}

// tidy lets go of what is quiet, or gone. A listing can miss a file that is being renamed.
func (r *reader) tidy() {
	for _, f := range r.files {
		if gone := f.listedIn < r.passes-1; gone && time.Since(f.since) > r.settle && (f.held == nil || f.done) {
			r.forget(f)
		} else if f.held != nil && time.Since(f.since) > max(holdFor, r.settle) {
			r.release(f)
		}
	}
	for warning, pass := range r.warnings {
		if pass < r.passes {
			delete(r.warnings, warning)
		}
	}
}

func (r *reader) forget(f *followed) {
	r.release(f)
	delete(r.files, f.id)
	r.unsaved[f.id] = place{}
}

func (r *reader) release(f *followed) {
	if f.held != nil {
		f.held.Close()
		f.held, r.held = nil, r.held-1
	}
}

// warn logs once for as long as the cause lasts.
func (r *reader) warn(name, why string) {
	if r.warnings[name+why] == 0 {
		r.env.Log.Warn("a file is passed over", "file", name, "reason", why)
	}
	r.warnings[name+why] = r.passes
}

func (f *followed) headers() []client.Header {
	return []client.Header{{Key: nameHeader, Value: []byte(f.label)}}
}

// advance notes that a file's place has moved, by sending so many bytes.
func (r *reader) advance(ctx context.Context, f *followed, bytes int) error {
	r.unsaved[f.id], r.unsavedBytes, r.busy = f.place, r.unsavedBytes+bytes, true
	if r.unsavedBytes < checkpointBytes && len(r.unsaved) < checkpointFiles {
		return nil
	}
	return r.checkpoint(ctx)
}

// checkpoint has the places saved once all that was sent is stored.
func (r *reader) checkpoint(ctx context.Context) error {
	if len(r.unsaved) == 0 {
		return nil
	}
	changes := r.unsaved
	r.unsaved, r.unsavedBytes = map[identity]place{}, 0
	return r.out.Flush(ctx, func() error { return r.ledger.save(changes) })
}
