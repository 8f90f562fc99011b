package spu

import (
	"context"
	"time"

	"github.com/leatstream/leat/internal/wire"
	"github.com/leatstream/leat/spu/replica"
)

const (
	compactBytes = 1 << 20
	// compactShift is how long compaction works before it pauses for as long again.
	compactShift = 10 * time.Millisecond
)

// compact takes at most half of one core's time, and of the disk's.
func (s *SPU) compact(ctx context.Context) {
	defer s.replicas.StopCompacting()
	for pause := replica.TickInterval; wire.Pause(ctx, pause); {
		began, more := time.Now(), true
		for more && time.Since(began) < compactShift {
			more = s.replicas.Compact(compactBytes)
		}
		if pause = time.Since(began); !more {
			pause = max(pause, replica.TickInterval)
		}
	}
}
