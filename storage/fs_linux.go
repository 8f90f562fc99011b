package storage

import (
	"errors"
	"io/fs"

	"golang.org/x/sys/unix"
)

// Sync is fdatasync, which spares an overwrite the cost of saving the file's
// times. Elsewhere, os.File's own Sync is the one that flushes the drive.
func (f osFile) Sync() error { return f.call("sync", unix.Fdatasync) }

// Discard punches a hole of whole blocks, so that nothing has to be written.
func (f osFile) Discard(bytes int64) error {
	const block = 4096
	if bytes < block {
		return nil
	}
	return f.call("discard", func(fd int) error {
		return unix.Fallocate(fd, unix.FALLOC_FL_PUNCH_HOLE|unix.FALLOC_FL_KEEP_SIZE, 0, bytes/block*block)
	})
}

// Expect allocates blocks in one go, which costs less than with each write.
func (f osFile) Expect(at, bytes int64) {
	// A write finds out for itself if there is no room.
	_ = f.call("allocate", func(fd int) error { return unix.Fallocate(fd, unix.FALLOC_FL_KEEP_SIZE, at, bytes) })
}

func (f osFile) call(name string, call func(fd int) error) error {
	conn, err := f.SyscallConn()
	if err != nil {
		return err
	}
	var callErr error = unix.EINTR
	err = conn.Control(func(fd uintptr) {
		for errors.Is(callErr, unix.EINTR) {
			callErr = call(int(fd))
		}
	})
	if err == nil && callErr != nil {
		err = &fs.PathError{Op: name, Path: f.Name(), Err: callErr}
	}
	return err
}
