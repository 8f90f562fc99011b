package file

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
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

// A reader is a running source.
type reader struct {
	*Source
	env    *connector.Env
	out    connector.Outlet
	ledger *ledger

	folder folder
	passes int
	files  map[identity]*followed
	// byName has the files of this pass, once it has been needed.
	byName map[string]*followed
	// unseen has, by the name that they had, the files of this pass that were rotated away unread.
	unseen   map[string][]entry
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
	r.passes, r.busy, r.byName = r.passes+1, false, nil
	entries, others, err := r.folder.list(func(name string) bool { return !r.whole || r.matches(name) })
	if err != nil {
		return 0, connector.ExplainPath(r.path, err)
	}
	for _, name := range others {
		if r.matches(name) {
			r.warn(name, "it is not a regular file within the folder")
		}
	}
	due := r.survey(entries)
	r.findUnseen(entries)
	for _, f := range due {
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

func (r *reader) visit(ctx context.Context, f *followed) (err error) {
	settled := time.Since(f.since) >= r.settle
	if r.whole && !settled {
		return nil
	}
	if f.name == f.label && f.Offset == 0 {
		if err := r.catchUp(ctx, f.label); err != nil {
			return err
		}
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
		if f.Offset > 0 && f.name == f.label { // its forerunner with this inode may not have been the last
			if err := r.catchUp(ctx, f.label); err != nil {
				return err
			}
		}
		f.progress = progress{Born: born, Modified: f.modified}
		r.unsaved[f.id] = f.place
	}
	if r.whole {
		return r.readWhole(ctx, f, file)
	}
	return r.readLines(ctx, f, file, settled)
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
