package sim

import (
	"errors"
	"fmt"
	"strings"
	"syscall"
	"time"

	"github.com/leatstream/leat/storage"
	"github.com/leatstream/leat/storage/simdisk"
)

const logsDir = "/logs"

// A node is a machine: what outlives its processes.
type node struct {
	*world
	id      int32
	disk    *simdisk.Disk
	running *process // nil while it is down

	folder     int   // raised by each wipe
	registered int64 // the last incarnation that it knows to be recorded
	whole      bool  // as its last clean stop said

	slow, stuck, full int // how many such faults its disk has
	syncsToFail       int
	opsToLive         int    // if positive, the process dies in that disk operation
	die               func() // and this is how
	onAppend          func() // a trap, which springs once, in the middle of a write
	inspecting        bool   // the simulator itself is using the disk
}

func (n *node) tracef(format string, args ...any) {
	if n.trace != nil {
		n.world.tracef("n%d %s", n.id, fmt.Sprintf(format, args...))
	}
}

func (n *node) folderID() string { return fmt.Sprintf("%d-%d", n.id, n.folder) }

func (n *node) serving() bool { return n.running != nil && n.running.set != nil }

func (n *node) mount(disk *simdisk.Disk) {
	n.disk, n.opsToLive = disk, 0
	disk.SetFault(n.beforeDiskOp)
}

func (n *node) beforeDiskOp(op simdisk.Op) error {
	if n.inspecting || op.Kind == simdisk.Read {
		return nil
	}
	if n.opsToLive--; n.opsToLive == 0 {
		n.tracef("dies at %s %s", op.Kind, op.Path)
		n.count(diedInDiskOp)
		return simdisk.ErrHalted
	}
	switch {
	case op.Kind == simdisk.Sync && n.syncsToFail > 0:
		n.syncsToFail--
		n.tracef("fails to sync %s", op.Path)
		n.count(syncFailed)
		n.restartLater()
		return syscall.EIO
	case op.Kind == simdisk.Write && n.onAppend != nil && n.running.appending:
		trap := n.onAppend
		n.onAppend = nil
		trap()
	case op.Kind == simdisk.Rename && strings.Contains(op.Path, ".cut"):
		n.count(tornTail)
	case op.Kind == simdisk.Rename && strings.HasSuffix(op.Path, ".swap"):
		n.count(swapped)
	case op.Kind == simdisk.Discard:
		n.count(holePunched)
	case op.Kind == simdisk.Create && strings.HasSuffix(op.Path, ".journal") && n.serving():
		n.count(journalSwitched)
	}
	return nil
}

// restartLater is the operator's answer to a log that has gone offline.
func (n *node) restartLater() {
	p := n.running
	p.ailing = true
	n.after(n.spell(), func() {
		if n.running == p {
			pick(n.Rand, (*node).kill, (*node).cutPower, (*node).stop)(n)
		}
	})
}

// start begins a process, unless there is one.
func (n *node) start() {
	if n.running != nil {
		return
	}
	p := &process{node: n, wasWhole: n.whole}
	n.running, n.whole = p, false
	n.tracef("starts")
	p.do(func() {
		options := n.storeOptions
		options.FS, options.Now, options.Schedule, options.Logger = n.disk, n.time, p.schedule, n.logger()
		var err error
		switch p.store, err = storage.Open(logsDir, options); {
		case err == nil:
			if n.full > 0 { // The journal may have found no room to be replayed.
				n.restartLater()
			}
			p.register()
		case !p.alive():
		case errors.Is(err, storage.ErrCorrupt) && n.wound != nil && n.wound.node == n:
			n.tracef("cannot start: %v", err)
			n.wipe()
		case p.ailing || n.full > 0:
			n.kill()
		default:
			n.failf("node %d cannot start: %v", n.id, err)
		}
	})
}

// end ends the process, if there is one, and starts another later.
func (n *node) end(how Event, disk *simdisk.Disk) {
	n.tracef("ends: %s", how)
	n.count(how)
	if n.running != nil {
		n.running.watch.end()
	}
	n.running = nil
	n.mount(disk)
	n.after(n.downtime(), n.start)
}

func (n *node) downtime() time.Duration {
	if n.calm {
		return n.upTo(100 * time.Millisecond)
	}
	return n.spell()
}

func (n *node) kill() { n.exit(killed) }

// exit leaves the kernel running, which tells the process's peers.
func (n *node) exit(how Event) {
	p := n.running
	if p == nil {
		return
	}
	n.end(how, n.disk.Kill())
	for _, end := range p.links {
		if end != nil {
			end.hangUp()
		}
	}
	for _, c := range p.clients {
		c.hangUp()
	}
	n.call(n.id, func() { n.controller.refusedBy(p) })
}

func (n *node) cutPower() {
	n.end(lostPower, n.disk.PowerCut())
	n.forget()
}

// wipe swaps the disk for an empty one.
func (n *node) wipe() {
	n.folder++
	n.registered, n.whole = 0, false
	n.disk.Kill()
	n.end(wiped, simdisk.New(n.Uint64()))
	n.after(n.spell(), func() { n.controller.replace(n) })
	n.forget()
}

func (n *node) stop() {
	if n.serving() {
		n.running.do(n.running.leave)
	} else {
		n.kill()
	}
}

// inspect uses the disk without its faults.
func (n *node) inspect(look func()) {
	n.inspecting = true
	look()
	n.inspecting = false
}
