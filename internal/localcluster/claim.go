package localcluster

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// ClaimFlag is the flag of `leat server` whose value it must pass to Claim.
const ClaimFlag = "local-claim"

// Claim marks this process as a local node until it ends. The lock is a POSIX
// one because those, unlike flock's, name their holder and are not inherited.
func Claim(path string) error {
	// The descriptor is bare so that nothing closes it, which would drop the lock.
	fd, err := unix.Open(path, unix.O_RDWR|unix.O_CREAT|unix.O_CLOEXEC, 0o600)
	if err == nil {
		err = unix.FcntlFlock(uintptr(fd), unix.F_SETLK, &unix.Flock_t{Type: unix.F_WRLCK})
	}
	if err != nil {
		return fmt.Errorf("cannot claim %s: %w", path, err)
	}
	return nil
}

// claimant returns the ID of the process that holds a claim, or zero.
func claimant(path string) (int, error) {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	defer file.Close()
	lock := unix.Flock_t{Type: unix.F_WRLCK}
	switch err := unix.FcntlFlock(file.Fd(), unix.F_GETLK, &lock); {
	case err != nil:
		return 0, fmt.Errorf("cannot tell who holds %s: %w", path, err)
	case lock.Type == unix.F_UNLCK:
		return 0, nil
	case lock.Pid <= 0:
		return 0, fmt.Errorf("%s is held from another container or machine; manage the cluster from there", path)
	}
	return int(lock.Pid), nil
}
