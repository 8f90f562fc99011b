package storage

import (
	"errors"
	"io/fs"

	"golang.org/x/sys/unix"
)

// Sync is fdatasync, which spares an overwrite the cost of saving the file's
// times. Elsewhere, os.File's own Sync is the one that flushes the drive.
func (f osFile) Sync() error {
	conn, err := f.SyscallConn()
	if err != nil {
		return err
	}
	var syncErr error = unix.EINTR
	err = conn.Control(func(fd uintptr) {
		for errors.Is(syncErr, unix.EINTR) {
			syncErr = unix.Fdatasync(int(fd))
		}
	})
	if err == nil && syncErr != nil {
		err = &fs.PathError{Op: "sync", Path: f.Name(), Err: syncErr}
	}
	return err
}
