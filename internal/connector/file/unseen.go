package file

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"time"
)

// rotatedName matches a log's name with a number or a date after it, and perhaps a compressor's ending.
var rotatedName = regexp.MustCompile(`^[._-]\d[\d._:TZ-]*(\.(?:gz|zst|xz|bz2|lz4|zip))?$`)

// findUnseen finds the files outside the pattern that are named like a rotation of a followed
// log, and are newer than all that was read of it.
func (r *reader) findUnseen(entries []entry) {
	r.unseen = nil
	var readUntil map[string]int64
	for _, e := range entries {
		if r.matches(e.name) {
			continue
		}
		if readUntil == nil {
			readUntil = make(map[string]int64, len(r.files))
			for _, f := range r.files {
				readUntil[f.label] = max(readUntil[f.label], f.Modified)
			}
			r.unseen = map[string][]entry{}
		}
		for i := len(e.name) - 1; i > 0; i-- {
			if until := readUntil[e.name[:i]]; until != 0 && e.modified > until && rotatedName.MatchString(e.name[i:]) {
				r.unseen[e.name[:i]] = append(r.unseen[e.name[:i]], e)
				break
			}
		}
	}
}

// catchUp reads what came and went under a name since the last look, before the file that has it now.
func (r *reader) catchUp(ctx context.Context, label string) error {
	entries := r.unseen[label]
	delete(r.unseen, label)
	slices.SortFunc(entries, func(a, b entry) int { return cmp.Compare(a.modified, b.modified) })
	var missed []*followed
	for _, e := range entries {
		if rotatedName.FindStringSubmatch(e.name[len(label):])[1] != "" {
			r.warn(e.name, "it was rotated and compressed, and may have lines that were never read")
		} else if r.files[e.id] == nil {
			f := &followed{place: place{label: label}, entry: e, since: time.Now(), listedIn: r.passes}
			r.files[e.id], r.unsaved[e.id], missed = f, f.place, append(missed, f)
		}
	}
	for _, f := range missed {
		if err := r.visit(ctx, f); err != nil {
			return err
		}
	}
	return nil
}
