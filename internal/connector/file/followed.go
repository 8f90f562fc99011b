package file

import (
	"cmp"
	"os"
	"slices"
	"time"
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
		return cmp.Or(cmp.Compare(a.rank(), b.rank()), cmp.Compare(a.modified, b.modified), cmp.Compare(a.name, b.name))
	})
	return due
}

// rank puts a file that was begun or rotated before its successors and its copy.
func (f *followed) rank() int {
	if f.name == f.label && f.Offset == 0 {
		return 1
	}
	return 0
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
