package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"
)

// servers are the processes of one system.
type servers []*server

func (all servers) kill() {
	for _, s := range all {
		if s != nil {
			s.kill()
		}
	}
}

// startServers starts n of a tool at once, since none may be ready without the
// others. Each has a folder of its own, which args may put files in.
func (l *lab) startServers(ctx context.Context, dir string, t tool, ready string, n int, args func(i int, dir string) ([]string, error)) (servers, error) {
	if _, err := l.tools.path(ctx, t); err != nil { // from here on, the tools are only read
		return nil, err
	}
	all := make(servers, n)
	var starting errgroup.Group
	for i := range all {
		starting.Go(func() error {
			dir := filepath.Join(dir, fmt.Sprint(i+1))
			if err := os.Mkdir(dir, 0o700); err != nil {
				return err
			}
			args, err := args(i, dir)
			if err == nil {
				all[i], _, err = l.startServer(ctx, dir, t, ready, args...)
			}
			return err
		})
	}
	if err := starting.Wait(); err != nil {
		all.kill()
		return nil, err
	}
	return all, nil
}

// cpuTimes returns the processor time that each server has used.
func (all servers) cpuTimes() ([]time.Duration, error) {
	times := make([]time.Duration, len(all))
	for i, s := range all {
		var err error
		if times[i], err = s.cpuTime(); err != nil {
			return nil, err
		}
	}
	return times, nil
}

// residentMB adds up a line of each server's status.
func (all servers) residentMB(line string) (total float64, err error) {
	for _, s := range all {
		resident, err := s.residentMB(line)
		if err != nil {
			return 0, err
		}
		total += resident
	}
	return total, nil
}

func (all servers) signal(signal os.Signal) {
	for _, s := range all {
		s.signal(signal)
	}
}
