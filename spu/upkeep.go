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

	// The logs are verified after each start and then weekly, at up to 20 MiB a second.
	scrubInterval = 7 * 24 * time.Hour
	scrubBytes    = 1 << 20
	scrubPause    = 50 * time.Millisecond
)

func everyTick(ctx context.Context, do func()) {
	for wire.Pause(ctx, replica.TickInterval) {
		do()
	}
}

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

func (s *SPU) scrub(ctx context.Context) {
	for pause := scrubPause; wire.Pause(ctx, pause); {
		if pause = scrubPause; !s.replicas.Scrub(scrubBytes) {
			pause = scrubInterval
		}
	}
}
