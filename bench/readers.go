package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"github.com/leatstream/leat/internal/load"
)

// reading returns a row in which each system's fastest writer stores so many bytes, and
// figure then reads them.
func (l *lab) reading(s shape, name string, bytes int64, figure func(context.Context, broker, *load.Manifest) (float64, error)) scenario {
	sc := scenario{rows: []row{{name: s.name("consume", name), unit: recordsPerSecond}}}
	for _, sys := range l.systems(s) {
		sc.trials = append(sc.trials, trial{sys.name, l.withFastest(sys, s, func(with setup) trialFunc {
			return withBroker(with, s, func(ctx context.Context, _ string, b broker) ([]float64, error) {
				w := workloadOf(bytes, s.size)
				w.Producers = with.producers
				manifest, _, err := l.produce(ctx, b, w)
				if err != nil {
					return nil, err
				}
				rate, err := figure(ctx, b, manifest)
				return []float64{rate}, err
			})
		})})
	}
	sc.trials = append(sc.trials, trial{limitColumn, func(ctx context.Context, dir string) ([]float64, error) {
		wire, err := l.wireLimit(ctx, dir)
		return []float64{wire / float64(s.size)}, err
	}})
	return sc
}

// manyConsumers has many consumers connect and read the same records at once.
func (l *lab) manyConsumers(s shape, consumers int) scenario {
	return l.reading(s, fmt.Sprint(consumers, "-consumers"), l.runBytes/2/int64(consumers), func(ctx context.Context, b broker, manifest *load.Manifest) (float64, error) {
		return l.readRate(func() (load.Throughput, error) {
			start := time.Now()
			all, ctx := errgroup.WithContext(ctx)
			for range consumers {
				all.Go(func() error {
					reader, err := b.another(ctx)
					if err != nil {
						return err
					}
					defer reader.close()
					_, err = load.Consume(ctx, reader, manifest)
					return err
				})
			}
			err := all.Wait()
			return load.Throughput{Records: manifest.Count() * int64(consumers), Elapsed: time.Since(start)}, err
		})
	})
}

// catchUp reads a backlog that is not in the page cache, while more is written at a fixed rate.
func (l *lab) catchUp(s shape, perSecond int) scenario {
	return l.reading(s, "cold-while-producing", l.runBytes/4, func(ctx context.Context, b broker, manifest *load.Manifest) (float64, error) {
		if err := errors.Join(l.settle(), uncache(l.dir)); err != nil {
			return 0, err
		}
		writing, stop := context.WithCancel(ctx)
		defer stop()
		var writer errgroup.Group
		writer.Go(func() error {
			_, _, err := load.Produce(writing, &pacedSink{Sink: b, perSecond: perSecond, flushes: true}, load.Workload{RecordSize: int(s.size), Duration: trialTimeout})
			if writing.Err() != nil {
				return nil
			}
			return err
		})
		start, checker := time.Now(), manifest.Checker()
		err := followFor(ctx, b, manifest.Count(), checker.Check)
		rate := float64(manifest.Count()) / time.Since(start).Seconds()
		stop()
		return rate, errors.Join(err, checker.Finish(), writer.Wait())
	})
}

// uncache drops the synced files under a folder from the page cache.
func uncache(dir string) error {
	return filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			var file *os.File
			if file, err = os.Open(path); err == nil {
				err = errors.Join(unix.Fadvise(int(file.Fd()), 0, 0, unix.FADV_DONTNEED), file.Close())
			}
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil // its server has removed it
		}
		return err
	})
}
