package client

import (
	"context"
	"slices"
	"time"

	"google.golang.org/grpc/connectivity"

	"github.com/leatstream/leat/internal/wire"
)

const diagnosisInterval = time.Second

// watchForMismatch ends the watch if partitions wait for a node that TLS keeps the
// client from, since waiting will not mend that. It takes two findings in a row: a
// node that its peers refuse too is about to be replaced as leader.
func (w *watch) watchForMismatch(ctx context.Context) {
	for found := false; wire.Pause(ctx, diagnosisInterval); {
		w.mu.Lock()
		known, waiting := w.news.layout, time.Since(w.urgedAt) < diagnosisInterval
		w.mu.Unlock()
		var mismatch error
		if waiting {
			mismatch = w.client.diagnose(ctx, known)
		}
		if mismatch != nil && found && w.current().layout == known {
			w.publish(known, mismatch)
			return
		}
		found = mismatch != nil
	}
}

// diagnose returns a mismatch with a leader, or with any node if none is within reach.
func (c *Client) diagnose(ctx context.Context, l layout) error {
	addresses := c.nodes.after("")
	failing := slices.DeleteFunc(slices.Clone(addresses), func(address string) bool {
		conn, err := c.conn(address)
		return err != nil || conn.GetState() != connectivity.TransientFailure
	})
	for _, address := range failing {
		leads := slices.ContainsFunc(l.allPartitions(), func(partition int) bool { return l.lead(partition).address == address })
		if !leads && len(failing) < len(addresses) {
			continue
		}
		asking, cancel := context.WithTimeout(ctx, diagnosisInterval)
		mismatch := wire.Diagnose(asking, address, c.dial, c.tls)
		cancel()
		if mismatch != nil {
			return mismatch
		}
	}
	return nil
}
