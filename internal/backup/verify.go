package backup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
)

// maxNamed is how many files or partitions a message names.
const maxNamed = 5

var errChecksum = errors.New("it does not match its checksum")

// A Backup is a folder whose manifest is whole.
type Backup struct {
	*Manifest
	dir string
}

// Open reads only the manifest.
func Open(dir string) (*Backup, error) {
	m, err := readManifest(dir)
	if err != nil {
		return nil, err
	}
	return &Backup{m, dir}, nil
}

// A Verified backup has been read in full, and can be restored.
type Verified struct {
	backup *Backup
	kinds  []string // of its resources
}

// Verify reads every file, which it shows to progress, and names those that are damaged.
func (b *Backup) Verify(ctx context.Context, progress io.Writer) (*Verified, error) {
	v := &Verified{backup: b}
	faults := make([]error, len(b.Logs))
	var reading errgroup.Group
	reading.SetLimit(logsAtOnce)
	for i := range b.Logs {
		l := &b.Logs[i]
		reading.Go(func() error {
			faults[i] = b.verifyFile(l.fileName(), l.Contents, progress, func(seen io.Writer) error { return b.readLog(ctx, l, seen) })
			if faults[i] != nil {
				faults[i] = fmt.Errorf("partition %s in %w", l.label(), faults[i])
			}
			return context.Cause(ctx)
		})
	}
	if err := reading.Wait(); err != nil {
		return nil, err
	}
	faults = append(faults,
		b.verifyFile(metadataName, b.Metadata, progress, func(seen io.Writer) error { return v.readResources(metadataName, seen) }),
		b.verifyFile(positionsName, b.Positions, progress, func(seen io.Writer) error { return v.readResources(positionsName, seen) }))
	if faults = slices.DeleteFunc(faults, func(err error) bool { return err == nil }); len(faults) > 0 {
		return nil, fmt.Errorf("the backup in %s is damaged or cannot be read, so nothing was restored: %s", b.dir, list(faults))
	}
	return v, nil
}

func (b *Backup) verifyFile(name string, want Contents, progress io.Writer, read func(seen io.Writer) error) error {
	var got Contents
	info, err := os.Stat(filepath.Join(b.dir, name))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		err = errors.New("it is missing")
	case err != nil:
	case info.Size() != want.Bytes:
		err = fmt.Errorf("it has %d bytes, not %d", info.Size(), want.Bytes)
	default:
		if err = read(io.MultiWriter(&got, progress)); err == nil && got != want {
			err = errChecksum
		}
	}
	if err != nil {
		return fmt.Errorf("%s (%w)", name, err)
	}
	return nil
}

func (b *Backup) readLog(ctx context.Context, l *Log, seen io.Writer) error {
	var end int64
	for chunk, err := range b.chunks(l) {
		if err == nil {
			end, err = checkBatches(chunk, end)
		}
		if err == nil {
			_, err = seen.Write(chunk)
		}
		if err != nil || ctx.Err() != nil {
			return err
		}
	}
	if end != l.End {
		return fmt.Errorf("it ends at offset %d, not %d", end, l.End)
	}
	return nil
}

func (v *Verified) readResources(name string, seen io.Writer) error {
	for resource, err := range v.backup.resources(name, seen) {
		if err != nil {
			return err
		}
		if !slices.Contains(v.kinds, resource.GetKind()) {
			v.kinds = append(v.kinds, resource.GetKind())
		}
	}
	return nil
}

func list[T any](all []T) string {
	var named []string
	for _, each := range all[:min(len(all), maxNamed)] {
		named = append(named, fmt.Sprint(each))
	}
	if more := len(all) - len(named); more > 0 {
		named = append(named, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(named, ", ")
}
