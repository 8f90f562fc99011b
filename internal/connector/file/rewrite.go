package file

import (
	"cmp"
	"context"
	"errors"
	"hash/crc32"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/leatstream/leat/internal/connector"
)

// markSize is how many bytes at each end of what was read must still be there.
const markSize = 1024

var errRewritten = errors.New("the file no longer has what was read of it")

func checksum(text []byte) uint32 { return crc32.ChecksumIEEE(text) }

// A window is a part of a file, which begins with some bytes that were read before.
type window struct {
	text   []byte
	behind int
}

func (w window) fresh() []byte { return w.text[w.behind:] }

// moveOn moves a place past n fresh bytes.
func (w window) moveOn(p *progress, n int) {
	read := w.text[:w.behind+n]
	if p.Offset < markSize {
		p.Head = checksum(read[:min(len(read), markSize)])
	}
	p.Offset, p.Tail = p.Offset+int64(n), checksum(read[max(0, len(read)-markSize):])
}

// readOn reads up to size bytes from a place, or returns errRewritten. What came before is
// checked in the same read, since the file may be truncated and grow again between any two.
func (r *reader) readOn(file *os.File, p progress, size int) (window, error) {
	behind := int(min(p.Offset, markSize))
	r.buffer = slices.Grow(r.buffer[:0], behind+size+markSize)[:behind+size+markSize]
	text, head := r.buffer[:behind+size], r.buffer[behind+size:][:behind]
	n, err := file.ReadAt(text, p.Offset-int64(behind))
	if err == nil || errors.Is(err, io.EOF) {
		_, err = file.ReadAt(head, 0)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return window{}, err
	} else if err != nil || n < behind || checksum(head) != p.Head || checksum(text[:behind]) != p.Tail {
		return window{}, errRewritten
	}
	return window{text[:n], behind}, nil
}

// restart has a rewritten file read from its beginning, in the next pass. If it was copied and
// truncated, the copy first takes over its place, since that has the lines not yet read.
func (r *reader) restart(ctx context.Context, f *followed) error {
	if f.name != f.label { // it is out of the pattern, and so is what it holds now
		r.forget(f)
		return nil
	}
	heir, err := r.findCopy(f)
	if err != nil {
		return err
	}
	f.progress = progress{Born: f.Born, Modified: f.Modified, InHole: true}
	r.unsaved[f.id] = f.place
	if heir == nil {
		r.env.Log.Info("a file was truncated or rewritten, and is read from its beginning", "file", f.name)
		return nil
	}
	r.unsaved[heir.id] = heir.place
	return r.visit(ctx, heir)
}

// looksLikeCopy reports whether a new file has the name and the start of another, which is then
// likely about to be truncated and hand over its place.
func (r *reader) looksLikeCopy(f *followed, start []byte) bool {
	if r.byName == nil {
		r.byName = make(map[string]*followed, len(r.files))
		for _, other := range r.files {
			r.byName[other.name] = other
		}
	}
	for i := 1; i < len(f.name); i++ {
		if original := r.byName[f.name[:i]]; original != nil && original.Offset > 0 && f.size <= original.size {
			if checksum(start[:min(original.Offset, markSize, int64(len(start)))]) == original.Head {
				return true
			}
		}
	}
	return false
}

// findCopy gives f's place to the oldest unread file that has a name like f's and what was read of f.
func (r *reader) findCopy(f *followed) (*followed, error) {
	stem, _, _ := strings.Cut(f.name, ".")
	entries, _, err := r.folder.list(func(name string) bool { return strings.HasPrefix(name, stem) })
	slices.SortFunc(entries, func(a, b entry) int { return cmp.Compare(a.modified, b.modified) })
	for _, e := range entries {
		if e.id == f.id || e.size < f.Offset || e.modified < f.Modified {
			continue
		}
		file, err := r.folder.open(e)
		if err != nil {
			continue
		}
		_, err = r.readOn(file, f.progress, 0)
		born := birthTime(file)
		file.Close()
		heir := cmp.Or(r.files[e.id], &followed{place: f.place})
		if isRead := r.files[e.id] != nil && heir.Born == born && heir.Offset > 0; err == nil && !isRead {
			heir.entry, heir.since, heir.listedIn, heir.done = e, time.Now(), r.passes, false
			heir.progress, heir.Born = f.progress, born
			r.files[e.id] = heir
			return heir, nil
		}
	}
	return nil, connector.ExplainPath(r.path, err)
}
