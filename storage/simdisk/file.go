package simdisk

import (
	"io"
	"io/fs"
	"syscall"
)

// A file is an open file. It goes on working after its name is removed.
type file struct {
	disk   *Disk
	path   string
	node   *node
	closed bool
}

func (f *file) do(kind Kind, run func() error) error {
	return f.doOrFail(kind, run, func() {})
}

func (f *file) doOrFail(kind Kind, run func() error, fail func()) error {
	return f.disk.doOrFail(kind, f.path, func() error {
		if f.closed {
			return fs.ErrClosed
		}
		return run()
	}, fail)
}

func (f *file) ReadAt(buf []byte, at int64) (n int, err error) {
	err = f.do(Read, func() error {
		n = copy(buf, f.node.data[min(at, int64(len(f.node.data))):])
		return nil
	})
	if err == nil && n < len(buf) {
		err = io.EOF
	}
	return n, err
}

func (f *file) WriteAt(data []byte, at int64) (n int, err error) {
	write := func(size int) {
		room := int64(len(f.node.data)) + f.disk.freeBytes() - at
		n = int(max(min(int64(size), room), 0))
		f.account(func() { f.node.write(data[:n], int(at)) })
	}
	err = f.doOrFail(Write, func() error {
		if write(len(data)); n < len(data) {
			return syscall.ENOSPC
		}
		return nil
	}, func() { write(f.disk.random.IntN(len(data) + 1)) })
	return n, err
}

func (f *file) Truncate(size int64) error {
	return f.do(Truncate, func() error {
		f.account(func() { f.node.truncate(int(size)) })
		return nil
	})
}

func (*file) Expect(int64, int64) {}

func (f *file) Discard(bytes int64) error {
	return f.do(Discard, func() error {
		f.account(func() { f.node.discard(int(bytes)) })
		return nil
	})
}

// account charges the disk for what change does to the file's size.
func (f *file) account(change func()) {
	before := f.node.bytes()
	change()
	if !f.node.removed {
		f.disk.used += f.node.bytes() - before
	}
}

func (f *file) Size() (size int64, err error) {
	err = f.do(Size, func() error {
		size = int64(len(f.node.data))
		return nil
	})
	return size, err
}

func (f *file) Sync() error {
	return f.doOrFail(Sync, func() error {
		f.node.writeBack(len(f.node.data), func() bool { return true })
		return nil
	}, func() { f.node.writeBack(len(f.node.durableData), someOf(f.disk.random)) })
}

func (f *file) Close() error {
	f.disk.mu.Lock()
	defer f.disk.mu.Unlock()
	if f.closed {
		return fs.ErrClosed
	}
	f.closed = true
	f.disk.openFiles--
	return nil
}
