package simdisk

import (
	"errors"
	"io/fs"
	"sync/atomic"
)

// An Op is an operation that is about to happen.
type Op struct {
	Kind Kind
	Path string
}

// Kind is what an [Op] does.
type Kind string

// There is a Kind for each method of storage.FS and storage.File but Close.
const (
	Open     Kind = "open"
	Create   Kind = "create"
	Mkdir    Kind = "mkdir"
	Rename   Kind = "rename"
	Remove   Kind = "remove"
	List     Kind = "list"
	SyncDir  Kind = "syncdir"
	Space    Kind = "space"
	Read     Kind = "read"
	Write    Kind = "write"
	Size     Kind = "size"
	Truncate Kind = "truncate"
	Discard  Kind = "discard"
	Sync     Kind = "sync"
)

// ErrSkip from a fault makes an operation report success without being done.
// It is for Sync and SyncDir, to show that a test would notice their absence.
var ErrSkip = errors.New("skip this operation")

// SetFault has every operation of this process ask fault first; nil ends that.
// An error fails the operation: a Write after writing a part, a Sync after
// dropping some of the unsynced sectors for good. [ErrHalted] also halts the
// process. fault is called with no lock held, so it may block to stall the disk.
func (d *Disk) SetFault(fault func(Op) error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.fault = fault
}

// HaltAfter is a fault that halts the process after n more operations. Follow
// it with [Disk.PowerCut] or [Disk.Kill].
func HaltAfter(n int) func(Op) error {
	var seen atomic.Int64
	return func(Op) error {
		if seen.Add(1) > int64(n) {
			return ErrHalted
		}
		return nil
	}
}

// Halted reports whether the process is dead.
func (d *Disk) Halted() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.halted
}

// do runs an operation under the lock, unless a fault fails it.
func (d *Disk) do(kind Kind, path string, run func() error) error {
	return d.doOrFail(kind, path, run, func() {})
}

// doOrFail is like do, for an operation that has an effect even when it fails.
func (d *Disk) doOrFail(kind Kind, path string, run func() error, fail func()) error {
	d.mu.Lock()
	fault, halted := d.fault, d.halted
	d.mu.Unlock()
	var err error
	if fault != nil && !halted {
		err = fault(Op{kind, path})
	}

	d.mu.Lock()
	defer d.mu.Unlock()
	switch {
	case d.halted || errors.Is(err, ErrHalted):
		d.halted, err = true, ErrHalted
	case errors.Is(err, ErrSkip):
		err = nil
	case err != nil:
		fail()
	default:
		err = run()
	}
	if err != nil {
		return &fs.PathError{Op: string(kind), Path: path, Err: err}
	}
	return nil
}
