package main

import (
	"context"
	"os"
	"path/filepath"

	"github.com/leatstream/leat/internal/load"
)

// backup times both commands on one partition, beside what the disk can write.
func (l *lab) backup(s shape) scenario {
	leat := func(ctx context.Context, dir string) ([]float64, error) {
		folder := filepath.Join(dir, "backup")
		manifest, created, err := l.createBackup(ctx, dir, s, folder)
		if err != nil {
			return nil, err
		}
		if err := os.RemoveAll(filepath.Join(dir, "data")); err != nil {
			return nil, err
		}
		node, err := l.startLeatNode(ctx, dir, access{})
		if err != nil {
			return nil, err
		}
		defer node.close()
		restored, err := l.timeBackup(ctx, node, manifest, "restore", folder)
		if err != nil {
			return nil, err
		}
		_, err = load.Consume(ctx, node, manifest)
		return []float64{created, restored}, err
	}
	limit := func(ctx context.Context, dir string) ([]float64, error) {
		disk, err := l.diskLimit(ctx, dir)
		return []float64{disk / float64(s.size), disk / float64(s.size)}, err
	}
	return scenario{
		rows:   []row{{name: s.name("backup/create"), unit: recordsPerSecond}, {name: s.name("backup/restore"), unit: recordsPerSecond}},
		trials: []trial{{leatColumn, leat}, {limitColumn, limit}},
	}
}

func (l *lab) createBackup(ctx context.Context, dir string, s shape, folder string) (*load.Manifest, float64, error) {
	node, err := l.startLeat(ctx, dir, s)
	if err != nil {
		return nil, 0, err
	}
	defer node.close()
	manifest, _, err := l.produce(ctx, node, workloadOf(l.runBytes/2, s.size))
	if err != nil {
		return nil, 0, err
	}
	rate, err := l.timeBackup(ctx, node, manifest, "create", folder)
	return manifest, rate, err
}

func (l *lab) timeBackup(ctx context.Context, node *leatNode, manifest *load.Manifest, verb, folder string) (float64, error) {
	if err := l.prepareToWrite(manifest.Bytes()); err != nil {
		return 0, err
	}
	took, err := timeCommand(node.command(ctx, "backup", verb, folder), manifest)
	return took.RecordsPerSecond(), err
}
