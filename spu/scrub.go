package spu

import (
	"context"
	"time"

	"github.com/leatstream/leat/internal/wire"
)

// The logs are verified after each start and then weekly, at up to 20 MiB a second.
const (
	scrubInterval = 7 * 24 * time.Hour
	scrubBytes    = 1 << 20
	scrubPause    = 50 * time.Millisecond
)

func (s *SPU) scrub(ctx context.Context) {
	for pause := scrubPause; wire.Pause(ctx, pause); {
		if pause = scrubPause; !s.replicas.Scrub(scrubBytes) {
			pause = scrubInterval
		}
	}
}
