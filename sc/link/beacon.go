package link

import (
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"google.golang.org/protobuf/proto"

	"github.com/leatstream/leat/internal/auth"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

const (
	// PulseInterval is the longest that a live node is silent.
	PulseInterval = 500 * time.Millisecond

	maxCallers = 1024
)

// A Beacon is a node's Presence service.
type Beacon struct {
	leatv1.UnimplementedPresenceServer
	callers *lru.Cache[string, string] // addresses, by data folder

	mu      sync.Mutex
	current *leatv1.Introduction // replaced, never changed
	changed chan struct{}
}

// NewBeacon returns a beacon that begins with an introduction.
func NewBeacon(first *leatv1.Introduction) *Beacon {
	callers, _ := lru.New[string, string](maxCallers) // fails only for a size below one
	return &Beacon{callers: callers, current: first, changed: make(chan struct{})}
}

// Introduction returns what the node now says, which is not to be changed.
func (b *Beacon) Introduction() *leatv1.Introduction {
	current, _ := b.latest()
	return current
}

func (b *Beacon) latest() (*leatv1.Introduction, <-chan struct{}) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.current, b.changed
}

// Update edits the introduction. A new revision alone is no news.
func (b *Beacon) Update(edit func(*leatv1.Introduction)) {
	b.mu.Lock()
	defer b.mu.Unlock()
	next := proto.CloneOf(b.current)
	edit(next)
	revision := next.GetRevision()
	if next.Revision = b.current.GetRevision(); proto.Equal(next, b.current) {
		return
	}
	next.Revision = revision
	close(b.changed)
	b.current, b.changed = next, make(chan struct{})
}

// Locate returns the address of the node that last called with a data folder.
func (b *Beacon) Locate(folderID string) (address string, known bool) { return b.callers.Get(folderID) }

// Pulse implements leatv1.PresenceServer.
func (b *Beacon) Pulse(req *leatv1.PulseRequest, stream leatv1.Presence_PulseServer) error {
	ctx := stream.Context()
	if err := auth.Authorize(ctx, auth.Peer, ""); err != nil {
		return err
	}
	b.callers.Add(req.GetFolderId(), req.GetAddress())
	ticker := time.NewTicker(PulseInterval)
	defer ticker.Stop()
	var told *leatv1.Introduction
	for ctx.Err() == nil {
		pulse := new(leatv1.PulseResponse)
		current, changed := b.latest()
		if current != told {
			pulse.Introduction, told = current, current
		}
		if err := stream.Send(pulse); err != nil {
			return err
		}
		select {
		case <-changed:
		case <-ticker.C:
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}
