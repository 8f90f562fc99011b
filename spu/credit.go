package spu

import (
	"context"
	"sync"

	"github.com/leatstream/leat/internal/wire"
)

// maxCredit keeps the sum of a client's grants from overflowing.
const maxCredit = 1 << 40

// A credit is how many more bytes a subscription's client is ready for. It goes
// below zero when a response is larger than what was left.
type credit struct {
	mu      sync.Mutex
	bytes   int64
	granted wire.Broadcast
}

func (c *credit) add(bytes int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.bytes = clampCredit(c.bytes + clampCredit(bytes))
	c.granted.Wake()
}

func clampCredit(bytes int64) int64 { return max(-maxCredit, min(bytes, maxCredit)) }

func (c *credit) left() int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.bytes
}

// await returns once there is some credit.
func (c *credit) await(ctx context.Context) error {
	for {
		c.mu.Lock()
		bytes, granted := c.bytes, c.granted.Next()
		c.mu.Unlock()
		if bytes > 0 {
			return nil
		}
		if err := await(ctx, granted); err != nil {
			return err
		}
	}
}
