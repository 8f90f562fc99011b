// Package simdisk is an in-memory [storage.FS] that loses what a real disk can.
//
// Like a kernel, it shows writes at once and makes them durable only on a sync.
// A power cut keeps or drops each unsynced sector and each unsynced change to a
// folder, as the seed decides. A failed sync leaves its bytes readable but never
// writes them. The same seed and the same operations give the same result.
//
//	disk := simdisk.New(seed)
//	acknowledged := writeSome(disk)
//	disk = disk.PowerCut()
//	wantAll(disk, acknowledged)
package simdisk

import (
	"errors"
	"io/fs"
	"math/rand/v2"
	"sync"

	"github.com/leatstream/leat/storage"
)

// ErrHalted is what every operation returns once its process is dead.
var ErrHalted = errors.New("simulated process is dead")

const defaultCapacity = 1 << 40

// A Disk is one process's access to a simulated disk. It is safe for concurrent
// use. Relative paths start at the root.
type Disk struct {
	*machine

	// Guarded by machine.mu.
	halted    bool
	fault     func(Op) error
	openFiles int
}

// A machine is what outlives a process.
type machine struct {
	mu       sync.Mutex
	random   *rand.Rand
	root     *node
	capacity int64
	used     int64
}

var _ storage.FS = (*Disk)(nil)

// New returns an empty disk.
func New(seed uint64) *Disk {
	return &Disk{machine: &machine{random: rand.New(rand.NewPCG(seed, 0)), root: newFolder(), capacity: defaultCapacity}}
}

// Kill is kill -9: it halts d, and returns the disk as the next process finds
// it, with all that is unsynced still readable and still at risk.
func (d *Disk) Kill() *Disk {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.halted = true
	return &Disk{machine: d.machine}
}

// PowerCut halts d, and returns the disk as it is after a reboot.
func (d *Disk) PowerCut() *Disk {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.halted = true
	d.root.losePower(d.random)
	d.used = d.root.bytes()
	return &Disk{machine: d.machine}
}

// SetCapacity sets the size of the disk. Growing a file beyond it is a short
// write and ENOSPC. Overwriting always works.
func (d *Disk) SetCapacity(bytes int64) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.capacity = bytes
}

// Used returns the size of all files.
func (d *Disk) Used() int64 {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.used
}

// OpenFiles returns how many files the process has open.
func (d *Disk) OpenFiles() int {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.openFiles
}

// Edit durably replaces a file's contents with what change makes of them, as
// bit rot or a careless operator would. It works on a halted Disk too.
func (d *Disk) Edit(path string, change func(data []byte) []byte) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	file, err := d.findFile(path)
	if err != nil {
		return &fs.PathError{Op: "edit", Path: path, Err: err}
	}
	d.used -= file.bytes()
	file.replace(change(file.data))
	d.used += file.bytes()
	return nil
}
