package metrics

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/leatstream/leat/storage"
)

// WatchDisk shows the space on the data folder's disk.
func (s *Set) WatchDisk(measure func() (storage.Space, error)) {
	var c collector
	free := c.gauge("leat_disk_free_bytes", "Free space on the disk of the data folder.")
	size := c.gauge("leat_disk_size_bytes", "Size of the disk of the data folder.")
	reserve := c.gauge("leat_disk_reserve_bytes", "Free space below which the node takes no more records.")

	var latest atomic.Pointer[storage.Space]
	disk := sampler{set: s}
	s.MustRegister(c.reading(func(out scrape) {
		disk.refresh(func(context.Context) {
			if space, err := measure(); err == nil && space.Total > 0 {
				latest.Store(&space)
			} else {
				latest.Store(nil)
			}
		})
		if space := latest.Load(); space != nil {
			out.add(free, float64(space.Free))
			out.add(size, float64(space.Total))
			out.add(reserve, float64(space.Reserve))
		}
	}))
}

// TimeSyncs returns a file system that notes how long its files take to sync.
func (s *Set) TimeSyncs(fsys storage.FS) storage.FS { return timedFS{fsys, s.sync} }

type timedFS struct {
	storage.FS
	syncs prometheus.Observer
}

func (t timedFS) Open(path string) (storage.File, error)   { return t.timed(t.FS.Open(path)) }
func (t timedFS) Create(path string) (storage.File, error) { return t.timed(t.FS.Create(path)) }

func (t timedFS) timed(file storage.File, err error) (storage.File, error) {
	if err != nil {
		return nil, err
	}
	return &timedFile{file, t.syncs}, nil
}

type timedFile struct {
	storage.File
	syncs prometheus.Observer
}

func (f *timedFile) Sync() error {
	start := time.Now()
	err := f.File.Sync()
	f.syncs.Observe(time.Since(start).Seconds())
	return err
}
