package store_test

import (
	"crypto/rand"
	"path/filepath"
	"testing"

	"github.com/hashicorp/raft"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/leatstream/leat/internal/wire"
	"github.com/leatstream/leat/sc/store"
)

func snapshotOften(cfg *store.Config) { cfg.SnapshotBytes = 1000 }

// outrun writes until the leader's log no longer reaches back to what it holds now.
func (g *group) outrun(disk disks, among ...*member) {
	log := disk[g.leader(among...).cfg.NodeID]
	start, _ := log.LastIndex()
	for first := uint64(0); first <= start+1; first, _ = log.FirstIndex() {
		g.lead(among, func(m *member) error { return m.Update(g.ctx, increment) })
	}
}

func TestInterruptedSnapshotIsSentAgain(t *testing.T) { // C5
	g, disk := newGroup(t), disks{}
	a := g.start(1, disk.use, snapshotOften)
	last := rand.Text()
	for _, name := range []string{"1", "2", "3"} { // over a megabyte, so in pieces
		must(t, a.Update(g.ctx, func(txn *store.Txn) error {
			blobs.Put(txn, name, wrapperspb.Bytes(noise(400<<10)))
			return nil
		}))
	}
	g.put(last, a)
	for first := uint64(0); first <= 1; first, _ = disk[1].FirstIndex() {
		must(t, a.Update(g.ctx, func(txn *store.Txn) error {
			blobs.Put(txn, "filler", wrapperspb.Bytes(noise(8<<10)))
			return nil
		}))
	}

	b := g.start(2)
	g.trap.set(last, b.isolate)
	g.until("most of the snapshot is sent", func() bool {
		wantFailure(t, a.AddMember(g.briefly(), b.identity(true)))
		return has(&g.isolated, b.cfg.Address)
	})
	b.stop()
	g.isolated.Clear()
	b.start()
	g.add(b, a)
	equal(t, blobs.Stats(b.View())[:3], blobs.Stats(a.View())[:3])
	wantNotes(t, g.agree(a, b), last)

	b.stop()
	b.start()
	wantNotes(t, b.View(), last) // from the snapshot on its own disk
}

func TestSnapshotResynchronisesWatchers(t *testing.T) {
	g, disk := newGroup(t), disks{}
	a, b, c := g.three(disk.use, snapshotOften)
	var changes []store.Change
	for change := range c.Watch(g.ctx) {
		if changes = append(changes, change); len(changes) == 2 {
			break
		}
		c.isolate()
		g.outrun(disk, a, b)
		g.outrun(disk, a, b)
		g.isolated.Clear()
		g.agree(a, b, c)
	}
	equal(t, changes[1].Resync, true)
	equal(t, changes[1].View.Revision(), a.View().Revision())
}

func TestCrashBetweenASnapshotAndDroppingTheLog(t *testing.T) { // C5
	g, disk := newGroup(t), disks{}
	a, b, c := g.three(disk.use, snapshotOften)
	c.stop()
	g.outrun(disk, a, b)

	disk[c.cfg.NodeID].failDeletes.Store(true)
	c.start()
	g.until("it fails", func() bool { return c.Err() != nil })
	wantError(t, c.Err(), errDisk)
	c.stop()

	disk[c.cfg.NodeID].failDeletes.Store(false)
	for range 2 {
		c.start()
		g.put("a", a, b, c)
		g.agree(a, b, c)
		c.stop()
	}
}

func TestFlippedBitStopsOnlyItsMember(t *testing.T) { // C5
	g := newGroup(t)
	a, b, c := g.three()
	text := rand.Text()
	g.put(text, a, b, c)
	g.agree(a, b, c)
	a.stop()
	path := filepath.Join(a.cfg.Dir, "raft.db")
	edit(t, path, flipIn(text))
	openFails(t, a.cfg, wire.Corrupt, path)

	g.put("a", b, c)
	wantNotes(t, g.agree(b, c), text, "a")
}

func TestEntryDamagedAfterTheStartStopsOnlyItsMember(t *testing.T) { // C5
	for name, damage := range map[string]func(*faultyStores, *raft.Log) error{
		"changed": func(log *faultyStores, entry *raft.Log) error {
			entry.Data = []byte("x")
			return log.StoreLog(entry)
		},
		"unreadable": func(log *faultyStores, entry *raft.Log) error {
			log.unreadable.Store(entry.Index)
			return nil
		},
	} {
		t.Run(name, func(t *testing.T) {
			g, disk := newGroup(t), disks{}
			a, b, c := g.three(disk.use)
			g.put("a", a, b, c)
			g.agree(a, b, c)
			c.stop()
			c.isolate()
			c.start() // it applies its log once it hears what is committed
			var entry raft.Log
			must(t, disk[c.cfg.NodeID].GetLog(2, &entry))
			must(t, damage(disk[c.cfg.NodeID], &entry))
			g.isolated.Clear()
			g.until("it fails", func() bool { return c.Err() != nil })
			wantError(t, c.Err(), wire.Corrupt)

			g.put("b", a, b)
			wantNotes(t, g.agree(a, b), "a", "b")
		})
	}
}

func TestLeaderNeverSendsADamagedSnapshot(t *testing.T) { // C5
	g := newGroup(t)
	a := g.start(1, func(cfg *store.Config) {
		*cfg = snapshotted(t)
		cfg.Address, cfg.SnapshotBytes = "node-1", 0
	})
	files, err := filepath.Glob(filepath.Join(a.cfg.Dir, "snapshots", "*", "state.bin"))
	must(t, err)
	for _, file := range files {
		edit(t, file, flipIn("count"))
	}
	b := g.start(2)
	wantFailure(t, a.AddMember(g.ctx, b.identity(true)))
	wantError(t, a.Err(), wire.Corrupt)
	equal(t, b.View().Revision(), 0)
}
