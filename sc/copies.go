package sc

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/leatstream/leat/internal/wire"
	"github.com/leatstream/leat/sc/link"
	"github.com/leatstream/leat/sc/store"
)

// copyPollTime is how long a node's call waits for a change to what it keeps a copy of.
const copyPollTime = 10 * time.Second

// awaitVersion waits a while for something to pass a version.
func (c *Controller) awaitVersion(ctx context.Context, versionIn func(store.Reader) uint64, version uint64) error {
	sp, err := c.leading()
	if err != nil {
		return err
	}
	ctx, release := link.Within(ctx, sp.ctx)
	defer release()
	ctx, cancel := context.WithTimeout(ctx, copyPollTime)
	defer cancel()
	for change := range c.store.Watch(ctx) {
		if versionIn(change.View) > version {
			break
		}
	}
	return nil
}

// copies has the version of something that each node last said it had.
type copies struct {
	mu       sync.Mutex
	versions map[int32]uint64
	changed  wire.Broadcast
}

func (c *copies) note(node int32, version uint64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.versions == nil {
		c.versions = map[int32]uint64{}
	}
	c.versions[node] = max(c.versions[node], version)
	c.changed.Wake()
}

func (c *copies) noted(node int32) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	_, ok := c.versions[node]
	return ok
}

// await gives nodes a lease's time to reach a version.
func (c *copies) await(ctx context.Context, version uint64, nodes func() []life) {
	ctx, cancel := context.WithTimeout(ctx, leaseTime)
	defer cancel()
	for {
		behind, changed := c.anyBehind(nodes(), version)
		if !behind {
			return
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return
		}
	}
}

func (c *copies) anyBehind(nodes []life, version uint64) (behind bool, changed <-chan struct{}) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.ContainsFunc(nodes, func(node life) bool { return c.versions[node.id] < version }), c.changed.Next()
}
