package feed

import (
	"context"
	"sync"
	"time"

	"github.com/leatstream/leat/internal/wire"
)

const lagPeriod = 2 * time.Second

// watch measures the lag and checks the state topic beside the feed's loop, which may be held up, until stop is called.
func (f *feed) watch(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var watching sync.WaitGroup
	watching.Go(func() {
		for f.measureLag(ctx); wire.Pause(ctx, lagPeriod); {
			f.measureLag(ctx)
			f.ledger.checkEnd(ctx)
		}
	})
	return func() { cancel(); watching.Wait() }
}

// measureLag leaves the lag as it was if it fails: the consumer says what is wrong.
func (f *feed) measureLag(ctx context.Context) {
	if lag, err := f.Client.Admin().BookmarkLag(ctx, f.source.Topic, *f.ledger.bookmark.Load()); err == nil {
		f.Progress.Lag.Store(lag)
	}
}
