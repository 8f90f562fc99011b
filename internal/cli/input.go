package cli

import (
	"context"
	"errors"
	"io"
	"os"
	"time"

	"golang.org/x/sys/unix"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// quietAfter is how long an input has nothing to read before it counts as quiet.
const quietAfter = time.Second

// An input reads a file, pipe or terminal, and stops waiting for it when ctx ends.
type input struct {
	ctx  context.Context
	file *os.File
	// onEmpty, if set, is called before each wait. Its error fails the read.
	onEmpty func() error
	// onQuiet, if set, is called when the input goes quiet. Its error fails the read.
	onQuiet func() error
	// copyTo, if set, is shown what is read.
	copyTo io.Writer
	// readAt is when the last read returned.
	readAt time.Time
}

// openInput takes - for standard input. Call done afterwards.
func (a *app) openInput(ctx context.Context, path string) (_ *input, done func(), err error) {
	if path == "-" {
		return &input{ctx: ctx, file: a.stdin}, func() {}, nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, nil, cannotRead(err)
	}
	return &input{ctx: ctx, file: file}, func() { file.Close() }, nil
}

func (in *input) Read(p []byte) (int, error) {
	if err := in.await(); err != nil {
		return 0, err
	}
	n, err := in.file.Read(p)
	in.readAt = time.Now()
	if in.copyTo != nil && n > 0 {
		return in.copyTo.Write(p[:n])
	}
	return n, cannotRead(err)
}

func (in *input) await() error {
	if ready, err := in.awaitOr(0, in.onEmpty); ready || err != nil {
		return err
	}
	if ready, err := in.awaitOr(quietAfter, in.onQuiet); ready || err != nil {
		return err
	}
	_, err := awaitFile(in.ctx, in.file, unix.POLLIN, forever)
	return err
}

// awaitOr calls late, if that is set, unless there is something to read in time.
func (in *input) awaitOr(timeout time.Duration, late func() error) (ready bool, err error) {
	if late == nil {
		return false, nil
	}
	if ready, err = awaitFile(in.ctx, in.file, unix.POLLIN, timeout); ready || err != nil {
		return ready, err
	}
	return false, late()
}

// size returns the bytes left in a regular file, else unknownTotal.
func (in *input) size() int64 {
	info, err := in.file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return unknownTotal
	}
	position, err := in.file.Seek(0, io.SeekCurrent)
	if err != nil {
		return unknownTotal
	}
	return info.Size() - position
}

// readText returns the start of a file, in UTF-8 even if a byte order mark says UTF-16.
func readText(path string, limit int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, cannotRead(err)
	}
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), limit))
	return text, cannotRead(errors.Join(err, file.Close()))
}
