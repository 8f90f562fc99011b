package store_test

import (
	"bytes"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	raftboltdb "github.com/hashicorp/raft-boltdb/v2"

	"github.com/leatstream/leat/internal/wire"
)

const pageBytes = 4096

func edit(t *testing.T, path string, change func([]byte) []byte) {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	must(t, os.WriteFile(path, change(data), 0o600))
}

// flipIn flips the last bit of a text wherever it occurs, stale pages included.
func flipIn(text string) func([]byte) []byte {
	flipped := []byte(text)
	flipped[len(flipped)-1] ^= 1
	return func(data []byte) []byte { return bytes.ReplaceAll(data, []byte(text), flipped) }
}

func flipAt(offset int) func([]byte) []byte {
	return func(data []byte) []byte {
		data[offset] ^= 1
		return data
	}
}

// misplaceFreePages moves every free page beyond the end of the file, which bbolt
// finds out only when it writes.
func misplaceFreePages(data []byte) []byte {
	const flags, count, ids, freelistFlag = 8, 10, 16, 0x10
	for page := range slices.Chunk(data, pageBytes) {
		if page[flags] == freelistFlag {
			for i := range int(page[count]) {
				page[ids+8*i+3] = 1
			}
		}
	}
	return data
}

func TestDamagedLogStopsTheStart(t *testing.T) { // C5
	first, last := rand.Text(), rand.Text() // these survive compression
	for name, damage := range map[string]func([]byte) []byte{
		"an entry":         flipIn(first),
		"the last entry":   flipIn(last),
		"an entry's term":  flipIn("\xa4Term\x02"),
		"the current term": flipIn("CurrentTerm\x02"),
		"the term's key":   flipIn("CurrentTerm"),
		"first meta page":  flipAt(64),
		"second meta page": flipAt(pageBytes + 64),
		"the free list":    misplaceFreePages,
		"zeroed pages":     func(data []byte) []byte { clear(data[2*pageBytes:]); return data },
		"cut short":        func(data []byte) []byte { return data[:2*pageBytes] },
		"emptied":          func([]byte) []byte { return nil },
	} {
		t.Run(name, func(t *testing.T) {
			cfg := config(t)
			s := open(t, cfg)
			must(t, s.Update(t.Context(), putting(first)))
			must(t, s.Update(t.Context(), putting(last)))
			must(t, s.Close())

			path := filepath.Join(cfg.Dir, "raft.db")
			edit(t, path, damage)
			cfg.Found = false
			openFails(t, cfg, wire.Corrupt, path)
		})
	}
}

func TestLogThatLostItsEndStopsTheStart(t *testing.T) { // C5
	cfg := config(t)
	s := open(t, cfg)
	must(t, s.Update(t.Context(), putting("last")))
	must(t, s.Close())

	path := filepath.Join(cfg.Dir, "raft.db")
	db, err := raftboltdb.NewBoltStore(path)
	must(t, err)
	last, err := db.LastIndex()
	must(t, errors.Join(err, db.DeleteRange(last, last), db.Close()))
	openFails(t, cfg, wire.Corrupt, path)
	openFails(t, cfg, wire.Corrupt, "join again with an empty data folder")
}

func TestDamagedSnapshotStopsTheStart(t *testing.T) { // C5
	for name, c := range map[string]struct {
		file   string
		damage func([]byte) []byte
	}{
		"contents":            {"state.bin", flipIn("count")},
		"cut short":           {"state.bin", func(data []byte) []byte { return data[:len(data)-1] }},
		"term":                {"meta.json", flipIn(`"Term":2`)},
		"members":             {"meta.json", flipIn(`"Suffrage":0`)},
		"unreadable metadata": {"meta.json", flipAt(0)},
	} {
		t.Run(name, func(t *testing.T) {
			cfg := snapshotted(t)
			files, err := filepath.Glob(filepath.Join(cfg.Dir, "snapshots", "*", c.file))
			must(t, err)
			for _, file := range files {
				edit(t, file, c.damage)
			}
			openFails(t, cfg, wire.Corrupt, filepath.Join(cfg.Dir, "snapshots"))
		})
	}
}
