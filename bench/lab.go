package main

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/leatstream/leat/internal/load"
)

// A lab is what all trials share: the settings, the programs and a folder.
type lab struct {
	settings
	tools    tools
	kafkas   map[int]*kafkaCluster // by size
	dir      string
	cpus     []int  // those that this process may use
	seed     uint64 // of the ways' records, and new in each run
	progress io.Writer
}

func newLab(s settings, progress io.Writer) (*lab, error) {
	var fs unix.Statfs_t
	if err := unix.Statfs(s.dataRoot, &fs); err != nil {
		return nil, fmt.Errorf("%s: %w", s.dataRoot, err)
	}
	if fs.Type == unix.TMPFS_MAGIC || fs.Type == unix.RAMFS_MAGIC {
		return nil, fmt.Errorf("%s is in memory, where a sync costs nothing; name a folder on a disk with -dir", s.dataRoot)
	}
	cpus, err := allowedCPUs()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(s.dataRoot, "leat-bench-")
	if err == nil {
		spreadFolders(dir)
	}
	return &lab{settings: s, tools: tools{}, kafkas: map[int]*kafkaCluster{}, dir: dir, cpus: cpus, seed: rand.Uint64(), progress: progress}, err
}

func (l *lab) close() {
	for _, c := range l.kafkas {
		c.kill()
	}
	if err := os.RemoveAll(l.dir); err != nil {
		l.logf("%v", err)
	}
}

func (l *lab) logf(format string, args ...any) { fmt.Fprintf(l.progress, format+"\n", args...) }

// workload is a run of full length.
func (l *lab) workload(size recordSize) load.Workload {
	w := workloadOf(l.runBytes, size)
	w.Duration = l.duration
	return w
}

// briefly is how long to measure something that has no write-back to wait for.
func (l *lab) briefly() time.Duration { return l.duration / 3 }

// workloadOf writes so many bytes, however long that takes.
func workloadOf(bytes int64, size recordSize) load.Workload {
	return load.Workload{RecordSize: int(size), Count: max(bytes/int64(size), 1)}
}

func inNewFolder(parent string, work func(dir string) error) error {
	dir, err := os.MkdirTemp(parent, "")
	if err != nil {
		return err
	}
	return errors.Join(work(dir), os.RemoveAll(dir))
}

// spreadFolders asks ext4 to keep the folders in dir apart, as `chattr +T` does. Without a
// journal, it is slow to make files beside those that the trial before has just deleted.
func spreadFolders(dir string) {
	const topDirectory = 0x20000
	folder, err := os.Open(dir)
	if err != nil {
		return
	}
	defer folder.Close()
	if flags, err := unix.IoctlGetUint32(int(folder.Fd()), unix.FS_IOC_GETFLAGS); err == nil {
		_ = unix.IoctlSetPointerInt(int(folder.Fd()), unix.FS_IOC_SETFLAGS, int(flags|topDirectory)) // other file systems need none
	}
}
