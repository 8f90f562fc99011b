package sim

import (
	"math"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/leatstream/leat/internal/batch"
	"github.com/leatstream/leat/storage"
)

// A wound is the loss of synced data. The package's comment has the budget.
type wound struct {
	node  *node // nil if it is on all replicas of a partition
	at    time.Duration
	wiped bool
	flips []flip // those in segments
}

// A flip is a byte that has a wrong value.
type flip struct {
	node  *node
	path  string
	at    int
	wrong byte
}

// healed reports whether there is no wound, or none any more.
func (w *world) healed() bool {
	if w.wound != nil && w.committedSince(w.wound.at) && !slices.ContainsFunc(w.wound.flips, flip.remains) && w.wound.node.mended() {
		w.count(woundHealed)
		w.wound = nil
	}
	return w.wound == nil
}

// committedSince reports whether all that was written by then is safe on enough disks.
func (w *world) committedSince(t time.Duration) bool {
	return !slices.ContainsFunc(w.partitions, func(p *partition) bool {
		return p.committedAsOf <= t || len(p.state.GetInSync()) < int(p.config.GetMinInSync())
	})
}

// mended reports whether the node, if there is one, is back and knows of no damage.
func (n *node) mended() bool {
	return n == nil || !slices.ContainsFunc(n.partitions, func(p *partition) bool {
		return slices.Contains(p.state.GetReplicas(), n.id) && (p.log(n) == nil || p.log(n).Damage() != nil)
	})
}

func (f flip) remains() bool {
	data := f.node.readFile(f.path)
	return f.at < len(data) && data[f.at] == f.wrong
}

// flipped reports whether the node may be without records through no fault of its own.
func (n *node) flipped() bool {
	return n.wound != nil && !n.wound.wiped && (n.wound.node == nil || n.wound.node == n)
}

// mayWound reports whether the budget allows a wound.
func (w *world) mayWound() bool {
	for _, n := range w.nodes {
		if n.syncsToFail > 0 || n.full > 0 || n.running != nil && n.running.ailing {
			w.ailedAt = w.now
		}
	}
	return w.committedSince(w.ailedAt) && w.healed()
}

func (p *partition) redundant() bool { return p.config.GetMinInSync() >= 2 }

func (w *world) allRedundant() bool {
	return !slices.ContainsFunc(w.partitions, func(p *partition) bool { return !p.redundant() })
}

func (n *node) failSync() {
	if n.healed() {
		n.syncsToFail++
	}
}

func (n *node) fillDisk() {
	if n.healed() {
		n.count(diskFilled)
		n.disk.SetCapacity(n.disk.Used() + n.Int64N(2<<10))
		n.duringThen(func() {
			if n.ailedAt = n.now; n.full == 0 {
				n.disk.SetCapacity(math.MaxInt32)
			}
		}, &n.full)
	}
}

func (n *node) wipeIfSpare() {
	if n.allRedundant() && n.mayWound() {
		n.wound = &wound{node: n, at: n.now, wiped: true}
		if n.chance(0.7) {
			n.kill()
		}
		n.wipe()
	}
}

func (n *node) flipSegment() {
	if p := pick(n.Rand, n.partitions...); p.redundant() && n.mayWound() {
		n.flipOneOf(n.files(p.dir(), ".log"))
	}
}

// crashAndFlip damages a file that only a start reads, or the end of a log (S3).
func (n *node) crashAndFlip() {
	if !n.allRedundant() || !n.mayWound() {
		return
	}
	pick(n.Rand, n.kill, n.cutPower)()
	dir := pick(n.Rand, n.partitions...).dir()
	segments := n.files(dir, ".log")
	kinds := slices.DeleteFunc([][]string{
		n.files(logsDir, ".journal"), n.files(logsDir, "catalog"),
		n.files(dir, ".index"), n.files(dir, ".producers"), segments[max(len(segments)-1, 0):],
	}, func(paths []string) bool { return len(paths) == 0 })
	if len(kinds) > 0 {
		n.flipOneOf(pick(n.Rand, kinds...))
	}
}

// crashAndCut takes the end off a log, as if it had never been written (S3).
func (n *node) crashAndCut() {
	p := pick(n.Rand, n.partitions...)
	if !p.redundant() || !n.mayWound() {
		return
	}
	pick(n.Rand, n.kill, n.cutPower)()
	if segments := n.files(p.dir(), ".log"); len(segments) > 0 {
		n.wound = &wound{node: n, at: n.now}
		n.count(segmentCut)
		_ = n.disk.Edit(segments[len(segments)-1], func(data []byte) []byte { return data[:n.IntN(len(data))] }) // It was just listed.
		n.forget()
	}
}

func (n *node) flipOneOf(paths []string) {
	if len(paths) == 0 {
		return
	}
	file := pick(n.Rand, paths...)
	data := n.readFile(file)
	for len(data) > 1 && data[len(data)-1] == 0 { // Padding means nothing.
		data = data[:len(data)-1]
	}
	n.wound = &wound{node: n, at: n.now}
	n.flipBit(file, len(data)-1-n.IntN(min(len(data), pick(n.Rand, 64, math.MaxInt))))
	n.forget()
}

// flipEverywhere damages a different committed batch on each replica (S2).
func (n *node) flipEverywhere() {
	p := pick(n.Rand, n.partitions...)
	if len(p.state.GetInSync()) < 2 || len(p.state.GetTarget()) > 0 || !n.mayWound() {
		return
	}
	var holders []*node
	for _, id := range p.state.GetInSync() {
		holder := n.nodes[id-1]
		if p.log(holder) == nil {
			return
		}
		holder.inspect(func() { _ = holder.running.store.Checkpoint() }) // Nothing fails an inspection.
		holders = append(holders, holder)
	}
	n.wound = &wound{at: n.now}
	n.count(flippedEverywhere)
	taken := map[int64]bool{}
	for _, holder := range holders {
		holder.flipCommittedBatch(p, taken)
	}
}

func (n *node) flipCommittedBatch(p *partition, taken map[int64]bool) {
	segments := n.files(p.dir(), ".log")
	if len(segments) == 0 {
		return
	}
	file := pick(n.Rand, segments...)
	data := n.readFile(file)
	for at := 0; ; {
		b, _, err := batch.Cut(data[at:])
		if err != nil || b.NextOffset() > p.readers[0].next {
			return
		}
		if !taken[b.BaseOffset()] && n.chance(0.4) {
			taken[b.BaseOffset()] = true
			n.flipBit(file, at+n.IntN(len(b)))
			return
		}
		at += len(b)
	}
}

func (n *node) flipBit(file string, at int) {
	n.tracef("has a bit flipped in %s at byte %d", file, at)
	n.count(Event("flipped " + strings.TrimLeft(path.Base(file), "0123456789.")))
	_ = n.disk.Edit(file, func(data []byte) []byte { // The file was just read.
		data[at] ^= 1 << n.IntN(8)
		if path.Ext(file) == ".log" {
			n.wound.flips = append(n.wound.flips, flip{n, file, at, data[at]})
		}
		return data
	})
}

func (p *partition) dir() string { return path.Join(logsDir, p.logID.String()) }

// files lists those in a folder that have a suffix and are not empty.
func (n *node) files(dir, suffix string) (paths []string) {
	n.inspect(func() {
		entries, _ := n.disk.List(dir) // A log has no folder until its first append.
		for _, entry := range entries {
			if entry.Size > 0 && strings.HasSuffix(entry.Name, suffix) {
				paths = append(paths, path.Join(dir, entry.Name))
			}
		}
	})
	return paths
}

// readFile returns nothing for a file that is gone.
func (n *node) readFile(file string) (data []byte) {
	n.inspect(func() { data, _ = storage.ReadFile(n.disk, file) })
	return data
}
