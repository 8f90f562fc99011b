package cli

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

const forever = -time.Millisecond

// awaitFile waits for one of poll's events on a file, or for its other end to
// close. It reports false if the timeout passes first. The standard streams
// block, and are shared with other processes, so Go's deadlines cannot do this.
func awaitFile(ctx context.Context, file *os.File, events int16, timeout time.Duration) (bool, error) {
	if ctx.Err() != nil {
		return false, ctx.Err()
	}
	fds := []unix.PollFd{{Fd: int32(file.Fd()), Events: events}}
	if ready, err := poll(fds, 0); ready || err != nil || timeout == 0 {
		return ready, err
	}

	ended, end, err := os.Pipe()
	if err != nil {
		return false, err
	}
	defer ended.Close()
	defer end.Close()
	defer context.AfterFunc(ctx, func() { end.Close() })()
	ready, err := poll(append(fds, unix.PollFd{Fd: int32(ended.Fd()), Events: unix.POLLIN}), timeout)
	if ctx.Err() != nil {
		return false, ctx.Err()
	}
	return ready, err
}

func poll(fds []unix.PollFd, timeout time.Duration) (bool, error) {
	for {
		if n, err := unix.Poll(fds, int(timeout.Milliseconds())); !errors.Is(err, unix.EINTR) {
			return n > 0, err
		}
	}
}

// whileRead returns a context that also ends once out, if it is a pipe, has
// lost its reader. Call stop when done.
func whileRead(ctx context.Context, out *os.File) (_ context.Context, stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var watching sync.WaitGroup
	if isPipe(out) {
		watching.Go(func() {
			if closed, _ := awaitFile(ctx, out, unix.POLLHUP, forever); closed {
				cancel()
			}
		})
	}
	return ctx, func() {
		cancel()
		watching.Wait()
	}
}

// isPipe counts a socket too, which is what some shells and runtimes make pipes of.
func isPipe(file *os.File) bool {
	info, err := file.Stat()
	return err == nil && info.Mode()&(fs.ModeNamedPipe|fs.ModeSocket) != 0
}
