package client

import (
	"context"
	"time"

	"google.golang.org/grpc/connectivity"

	"github.com/leatstream/leat/internal/wire"
)

const diagnosisInterval = time.Second

// watchForMismatch ends the watch if partitions wait for a leader that TLS keeps the
// client from, since waiting will not mend that. It takes two findings in a row: a
// node that its peers refuse too is about to be replaced as leader.
func (w *watch) watchForMismatch(ctx context.Context) {
	for found := false; wire.Pause(ctx, diagnosisInterval); {
		w.mu.Lock()
		known, waiting := w.news.layout, time.Since(w.urgedAt) < diagnosisInterval
		w.mu.Unlock()
		var mismatch error
		if waiting {
			mismatch = w.client.diagnoseLeaders(ctx, known)
		}
		if mismatch != nil && found && w.current().layout == known {
			w.publish(known, mismatch)
			return
		}
		found = mismatch != nil
	}
}

func (c *Client) diagnoseLeaders(ctx context.Context, l layout) error {
	asked := map[string]bool{"": true}
	for partition := range l.GetPartitions() {
		address := l.lead(partition).address
		if asked[address] {
			continue
		}
		asked[address] = true
		if conn, err := c.conn(address); err != nil || conn.GetState() != connectivity.TransientFailure {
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
