package feed

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/leatstream/leat/client"
)

// sweep removes what reading the source again has not written again: the keys whose
// tombstones the feed never saw.
func (f *feed) sweep(ctx context.Context) error {
	stale := map[string]bool{}
	err := f.ledger.scan(ctx, 0, max(f.ledger.end.Load(), 1), func(record *client.Record) {
		if record.Offset >= f.place.staleBelow || record.Value == nil {
			delete(stale, string(record.Key))
		} else if isWriteTo(f.ledger.lane, string(record.Key)) {
			stale[string(record.Key)] = true
		}
	})
	if err != nil {
		return err
	}
	for _, key := range slices.Sorted(maps.Keys(stale)) {
		if err = f.ledger.addWrite(ctx, client.Record{Key: []byte(key)}); err == nil && f.ledger.full() {
			err = f.ledger.submit(ctx, f.place)
		}
		if err != nil {
			return err
		}
	}
	f.place.staleBelow = 0
	if err := f.ledger.submit(ctx, f.place); err != nil {
		return err
	}
	return f.ledger.settle(ctx)
}

func isWriteTo(lane, key string) bool {
	parts := strings.SplitN(key, " ", 3)
	return strings.HasPrefix(key, "/") && len(parts) > 1 && parts[1] == lane
}
