package sim

import (
	"math"
	"path"
	"slices"
	"strings"

	"github.com/leatstream/leat/internal/batch"
	"github.com/leatstream/leat/storage"
)

func (n *node) wipeIfSpare() {
	if n.allRedundant() && n.healed() {
		n.wound = &wound{node: n, at: n.now, wiped: true}
		if n.chance(0.7) {
			n.kill()
		}
		n.wipe()
	}
}

func (n *node) flipSegment() {
	if p := pick(n.Rand, n.partitions...); p.redundant() && n.healed() {
		n.flipOneOf(n.files(p.dir(), ".log"))
	}
}

// crashAndFlip damages a file that only a start reads, or the end of a log (S3).
func (n *node) crashAndFlip() {
	if !n.allRedundant() || !n.healed() {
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
	if !p.redundant() || !n.healed() {
		return
	}
	pick(n.Rand, n.kill, n.cutPower)()
	if segments := n.files(p.dir(), ".log"); len(segments) > 0 {
		last := segments[len(segments)-1]
		holed := func() bool { return !wholeBatches(n.readFile(last)) } // The journal restores only the end.
		n.wound = &wound{node: n, at: n.now, scars: []func() bool{holed}}
		n.count(segmentCut)
		_ = n.disk.Edit(last, func(data []byte) []byte { return data[:n.IntN(len(data))] }) // It was just listed.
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
	if len(p.state.GetInSync()) < 2 || len(p.state.GetTarget()) > 0 || p.dropsTombstones() || !n.healed() {
		return
	}
	var holders []*node
	for _, id := range p.state.GetInSync() {
		holder := n.nodes[id-1]
		if !holder.checkpoint(p) {
			return
		}
		holders = append(holders, holder)
	}
	n.wound = &wound{at: n.now}
	n.count(flippedEverywhere)
	taken := new([]storage.Span)
	for _, holder := range holders {
		holder.flipCommittedBatch(p, taken)
	}
}

// checkpoint reports whether the node now has all of a partition on record as synced.
func (n *node) checkpoint(p *partition) (done bool) {
	if log := p.log(n); log != nil {
		n.inspect(func() { done = n.running.store.Checkpoint() == nil && log.Err() == nil })
	}
	return done
}

func (n *node) flipCommittedBatch(p *partition, taken *[]storage.Span) {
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
		overlaps := func(s storage.Span) bool { return s.Base < b.NextOffset() && b.BaseOffset() < s.End }
		if !slices.ContainsFunc(*taken, overlaps) && n.chance(0.4) {
			*taken = append(*taken, storage.Span{Base: b.BaseOffset(), End: b.NextOffset()})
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
			wrong := data[at]
			n.wound.scars = append(n.wound.scars, func() bool {
				now := n.readFile(file)
				return at < len(now) && now[at] == wrong
			})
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

func wholeBatches(data []byte) bool {
	for len(data) > 0 {
		b, rest, err := batch.Cut(data)
		if err != nil || b.Verify() != nil {
			return false
		}
		data = rest
	}
	return true
}
