package connector

import (
	"context"
	"io"
)

// These serve the sources that read a stream.

// A ReaderFunc is a function as an io.Reader.
type ReaderFunc func(p []byte) (int, error)

func (f ReaderFunc) Read(p []byte) (int, error) { return f(p) }

// BeforeReads calls flush before each read, since any may block.
func BeforeReads(flush func() error, from io.Reader) io.Reader {
	return ReaderFunc(func(p []byte) (int, error) {
		if err := flush(); err != nil {
			return 0, err
		}
		return from.Read(p)
	})
}

// FlushAndWait is out.Flush, but returns only once stored has been called.
func FlushAndWait(ctx context.Context, out Outlet, stored func() error) error {
	called := make(chan struct{})
	if err := out.Flush(ctx, func() error { defer close(called); return stored() }); err != nil {
		return err
	}
	select {
	case <-called:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Beginning returns as much of something too long for a record as a dead letter should keep.
func Beginning(text []byte) []byte { return text[:min(len(text), 16<<10)] }
