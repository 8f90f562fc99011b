package localcluster

import (
	"context"
	"errors"
)

// A launch is a node's process on its way to being ready.
type launch struct {
	cancel context.CancelFunc
	done   chan struct{}
	err    error // set before done is closed
}

var errPending = errors.New("not ready yet")

func (c *Cluster) launch(ctx context.Context, n *node) *launch {
	ctx, cancel := context.WithCancel(ctx)
	l := &launch{cancel: cancel, done: make(chan struct{})}
	cmd, err := c.command(n)
	go func() {
		defer close(l.done)
		if l.err = err; err == nil {
			l.err = n.spawn(ctx, cmd)
		}
	}()
	return l
}

// outcome is nil once the node is ready, and errPending until it is or has failed.
func (l *launch) outcome() error {
	select {
	case <-l.done:
		return l.err
	default:
		return errPending
	}
}

// end kills the process unless it is ready.
func (l *launch) end() {
	l.cancel()
	<-l.done
}
