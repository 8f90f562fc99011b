package simdisk

import (
	"maps"
	"math/rand/v2"
	"slices"
)

// sectorSize is the unit that a disk writes atomically.
const sectorSize = 512

// A node is a file or a folder, both as it is seen and as it is on the disk.
type node struct {
	data        []byte
	durableData []byte
	dirty       map[int]bool // sectors that are waiting to be written
	hole        int          // how many of the first bytes take no room
	removed     bool

	children        map[string]*node // nil in a file
	durableChildren map[string]*node
	changes         []change // to children, since the last sync
}

// A change sets some names of a folder, all or none. A nil node removes its name.
type change map[string]*node

func (c change) apply(children map[string]*node) {
	for name, child := range c {
		if children[name] = child; child == nil {
			delete(children, name)
		}
	}
}

func newFile() *node { return &node{dirty: map[int]bool{}} }

func newFolder() *node {
	return &node{children: map[string]*node{}, durableChildren: map[string]*node{}}
}

func (n *node) isFolder() bool { return n.children != nil }

func (n *node) names() []string { return slices.Sorted(maps.Keys(n.children)) }

func (n *node) change(c change) {
	c.apply(n.children)
	n.changes = append(n.changes, c)
}

func (n *node) syncFolder() {
	n.durableChildren, n.changes = maps.Clone(n.children), nil
}

func (n *node) ownBytes() int64 { return int64(max(len(n.data)-n.hole, 0)) }

// bytes returns the size of a file, or of all files under a folder.
func (n *node) bytes() int64 {
	total := n.ownBytes()
	for _, child := range n.children {
		total += child.bytes()
	}
	return total
}

func (n *node) write(data []byte, at int) {
	if len(data) > 0 {
		n.truncate(max(len(n.data), at+len(data)))
		copy(n.data[at:], data)
		n.touch(at, at+len(data))
	}
}

func (n *node) truncate(size int) {
	if size > len(n.data) {
		n.touch(len(n.data), size)
	}
	n.data, n.hole = resize(n.data, size), min(n.hole, size)
}

func (n *node) discard(bytes int) {
	bytes = min(bytes, len(n.data))
	clear(n.data[:bytes])
	n.touch(0, bytes)
	n.hole = max(n.hole, bytes)
}

func (n *node) touch(from, to int) {
	for sector := from / sectorSize; sector*sectorSize < to; sector++ {
		n.dirty[sector] = true
	}
}

func (n *node) replace(data []byte) {
	n.data, n.durableData = data, slices.Clone(data)
	clear(n.dirty)
}

// writeBack gives the durable file a size, and those dirty sectors that reach
// the disk. All sectors are clean afterwards.
func (n *node) writeBack(size int, reaches func() bool) {
	n.durableData = resize(n.durableData, size)
	for _, sector := range slices.Sorted(maps.Keys(n.dirty)) {
		from := sector * sectorSize
		if to := min(from+sectorSize, len(n.data), size); reaches() && from < to {
			copy(n.durableData[from:to], n.data[from:to])
		}
	}
	clear(n.dirty)
}

// someOf returns a chooser of the unsynced work that survives. All and none are
// as likely as a mix, since bugs hide at the extremes.
func someOf(random *rand.Rand) func() bool {
	chance := [...]float64{0, 0, 0.5, 0.95, 1}[random.IntN(5)]
	return func() bool { return random.Float64() < chance }
}

func (n *node) losePower(random *rand.Rand) {
	n.removed = false
	survives := someOf(random)
	if !n.isFolder() {
		low, high := min(len(n.data), len(n.durableData)), max(len(n.data), len(n.durableData))
		sizes := [...]int{len(n.durableData), len(n.data), low + random.IntN(high-low+1)}
		n.writeBack(sizes[random.IntN(len(sizes))], survives)
		n.data = slices.Clone(n.durableData)
		return
	}
	n.children = n.durableChildren
	for _, c := range n.changes {
		if survives() {
			c.apply(n.children)
		}
	}
	n.syncFolder()
	for _, name := range n.names() {
		n.children[name].losePower(random)
	}
}

// resize cuts data or extends it with zeros.
func resize(data []byte, size int) []byte {
	if size <= len(data) {
		return data[:size]
	}
	return append(data, make([]byte, size-len(data))...)
}
