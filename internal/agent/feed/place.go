package feed

import (
	"bytes"
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/agent/state"
)

// A place is searched for backwards, in stretches of the state topic that grow from this many offsets.
const firstStretch = 1024

// A place is where a feed is in its source. docs/data-format.md has its record.
type place struct {
	// bookmark is empty at the beginning.
	bookmark string
	// staleBelow is set while the source is being read again. What the lane has from
	// below this offset of the state topic, once that is done, is gone from the source.
	staleBelow int64
}

func noteKey(what, lane string) []byte { return []byte(state.NotePrefix + what + " " + lane) }

func (p place) encode() []byte { return fmt.Appendf(nil, "%d %s", p.staleBelow, p.bookmark) }

func decodePlace(value []byte) (p place, err error) {
	if value == nil {
		return p, nil
	}
	number, bookmark, found := strings.Cut(string(value), " ")
	if p.staleBelow, err = strconv.ParseInt(number, 10, 64); err != nil || !found {
		return p, fmt.Errorf("its place in the state topic, %.40q, is none that a feed wrote; create the agent type again", value)
	}
	p.bookmark = bookmark
	return p, nil
}

// takeOver returns the place of the feed's last batch.
func (l *ledger) takeOver(ctx context.Context) (place, error) {
	// A predecessor's last batch may be in the log but not yet committed. Once a record
	// after it is, there is no such batch, and the fence keeps out any later one.
	receipt, err := l.producer.Submit(ctx, client.Record{Key: noteKey("start", l.lane)})
	if err != nil {
		return place{}, err
	}
	start, err := receipt.Wait(ctx)
	if err != nil {
		return place{}, err
	}
	value, err := l.findPlace(ctx, start)
	if err != nil {
		return place{}, err
	}
	p, err := decodePlace(value)
	if err != nil {
		return p, err
	}
	// It is stored again, so that the attempts of a feed that is stuck need not look far.
	l.latest.staleBelow = -1
	if err := l.submit(ctx, p); err != nil {
		return p, err
	}
	return p, l.settle(ctx)
}

// findPlace returns the value of the last place below an offset, or nil.
func (l *ledger) findPlace(ctx context.Context, below int64) (value []byte, err error) {
	found := false
	for stretch := int64(firstStretch); below > 0 && !found && err == nil; stretch *= 4 {
		from := max(below-stretch, 0)
		err = l.scan(ctx, from, below, func(record *client.Record) {
			if bytes.Equal(record.Key, l.placeKey) {
				value, found = record.Value, true
			}
		})
		below = from
	}
	return value, err
}

// scan visits the state topic's records between two offsets.
func (l *ledger) scan(ctx context.Context, from, below int64, visit func(*client.Record)) error {
	consumer, err := l.Client.Consumer(ctx, l.topic, client.FromOffset(from), client.StopAfter(below-1), client.SkipRemoved(func(int, int64, int64) {}))
	if err != nil {
		return err
	}
	defer consumer.Close()
	for record, err := range consumer.Records(ctx) {
		if err != nil {
			return err
		}
		visit(&record)
	}
	return nil
}
