package link

import (
	"log/slog"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/leatstream/leat/internal/auth"
	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

// PulseInterval is the longest that a live node is silent.
const PulseInterval = 500 * time.Millisecond

// A Beacon is a node's Presence service.
type Beacon struct {
	leatv1.UnimplementedPresenceServer

	logger   *slog.Logger
	refusals refusals

	mu      sync.Mutex
	current *leatv1.Introduction // replaced, never changed
	changed wire.Broadcast
}

// NewBeacon returns a beacon that begins with an introduction.
func NewBeacon(first *leatv1.Introduction, logger *slog.Logger) *Beacon {
	return &Beacon{logger: logger, refusals: refusals{latest: map[string]refusal{}}, current: first}
}

// Introduction returns what the node now says, which is not to be changed.
func (b *Beacon) Introduction() *leatv1.Introduction {
	current, _ := b.latest()
	return current
}

func (b *Beacon) latest() (*leatv1.Introduction, <-chan struct{}) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.current, b.changed.Next()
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
	b.current = next
	b.changed.Wake()
}

// Pulse implements leatv1.PresenceServer.
func (b *Beacon) Pulse(_ *leatv1.PulseRequest, stream leatv1.Presence_PulseServer) error {
	ctx := stream.Context()
	if err := auth.Authorize(ctx, auth.Peer, ""); err != nil {
		return err
	}
	ticker := time.NewTicker(PulseInterval)
	defer ticker.Stop()
	var told *leatv1.Introduction
	for refused := true; ctx.Err() == nil; {
		refused = refused && b.Vet(ctx) != nil // it stays on the list while it listens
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
