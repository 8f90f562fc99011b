package main

import (
	"bytes"
	"context"
	"fmt"
)

// testCluster is what leattest costs the first test that uses it. Each trial is
// a new process, so nothing is already set up.
func (l *lab) testCluster() scenario {
	run := func(ctx context.Context, dir string) ([]float64, error) {
		path, err := l.tools.path(ctx, firstRecordTool)
		if err != nil {
			return nil, err
		}
		if err := l.settle(); err != nil {
			return nil, err
		}
		var printed bytes.Buffer
		cmd := command(ctx, path)
		cmd.Env, cmd.Stdout = append(cmd.Environ(), "TMPDIR="+dir), &printed
		if err := runCommand(cmd); err != nil {
			return nil, err
		}
		var seconds, diskBytes float64
		_, err = fmt.Fscan(&printed, &seconds, &diskBytes)
		return []float64{seconds * 1e3, diskBytes / 1e6}, err
	}
	return scenario{
		rows:   []row{{name: "leattest/first-record", unit: milliseconds}, {name: "leattest/disk", unit: megabytes}},
		trials: []trial{{leatColumn, run}},
	}
}
