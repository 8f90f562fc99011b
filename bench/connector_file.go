package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"
)

// fileSource times the file source against `leat produce`, on the same lines.
func (l *lab) fileSource(s shape) scenario {
	return l.compare(s.name("connector/file-source"), l.runBytes/2/int64(s.size), fileSource, "leat produce", producedAs(appendLine))
}

func (t *trip) file() string { return filepath.Join(t.dir, "orders") }

func fileSource(ctx context.Context, t *trip) (time.Duration, error) {
	if err := t.orders.text(appendLine).save(t.file()); err != nil {
		return 0, err
	}
	return t.timeSource(ctx, "file-source", "path: ., pattern: "+filepath.Base(t.file()))
}

func fileSink(ctx context.Context, t *trip) (time.Duration, error) {
	return t.timeSinkToFile(ctx, "file-sink", "path: "+filepath.Base(t.file()))
}

func customSource(ctx context.Context, t *trip) (time.Duration, error) {
	if err := errors.Join(t.orders.text(appendLine).save(t.file()), t.installCat("cat-source", "<")); err != nil {
		return 0, err
	}
	return t.timeSource(ctx, "cat-source", "")
}

func customSink(ctx context.Context, t *trip) (time.Duration, error) {
	if err := t.installCat("cat-sink", ">>"); err != nil {
		return 0, err
	}
	return t.timeSinkToFile(ctx, "cat-sink", "")
}

// installCat makes a connector of cat, with a redirection to or from the trip's file.
func (t *trip) installCat(kind, redirection string) error {
	script := fmt.Appendf(nil, "#!/bin/sh\nexec cat %s '%s'\n", redirection, t.file())
	return errors.Join(os.Mkdir(filepath.Join(t.dir, programs), 0o700), os.WriteFile(filepath.Join(t.dir, programs, kind), script, 0o700))
}

func (t *trip) timeSinkToFile(ctx context.Context, kind, parameters string) (time.Duration, error) {
	file, err := os.Create(t.file())
	if err != nil {
		return 0, err
	}
	defer file.Close()
	want := t.orders.expect(appendLine)
	elapsed, err := t.timeSink(ctx, t.orders, kind, parameters, func() (bool, error) {
		info, err := file.Stat()
		return err == nil && info.Size() >= want.size(), err
	})
	if err == nil {
		_, err = io.Copy(want, file)
	}
	return elapsed, err
}
