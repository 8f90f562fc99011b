//go:build interop

package faults

import (
	"testing"
	"time"

	"github.com/leatstream/leat/internal/nodetest"
)

func TestInteropScheduleInNetworkNamespaces(t *testing.T) {
	inOwnNetwork(t, func() {
		guard := nodetest.NewGuard(t, 3*time.Minute)
		n := startNamespaces(t, guard, 3)
		r := startTrial(t, guard, n, 1, 3)
		r.endure(always, r.shuffled([]fault{isolate(n), split(n), block(n), kill(n)})...)
		r.finish()
	})
}
