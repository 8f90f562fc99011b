package replica

import (
	"context"
	"sync/atomic"

	"google.golang.org/grpc/mem"

	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

const (
	// readBytes is about the most of one log that a note carries.
	readBytes = 512 << 10
	// An envelope takes no further note once it has this much, so that it still
	// fits a message if the last is the largest batch.
	envelopeBytes = 384 << 10
	envelopeNotes = 2048
	// catchUpBytes is how much may be on its way to a peer's disk for replicas that
	// no write waits for. It is all that live traffic can find ahead of it.
	catchUpBytes = 8 << 20
)

// A Link is one connection to another node. Nothing queues on it but the names of
// replicas with something to say: they say it when the driver collects.
//
// Collect and Receive may overlap, but each has one caller at a time.
type Link struct {
	set         *Set
	peer        int32
	incarnation int64
	wake        func()
	done        chan struct{}

	live, lagging queue
	catchingUp    atomic.Int64 // bytes
	laggardsFirst bool
}

// Connect returns a link to an incarnation of a peer, in place of any other. Wake
// is called when [Link.Collect] has something, and must not block.
func (s *Set) Connect(peer int32, incarnation int64, wake func()) (*Link, error) {
	l := &Link{set: s, peer: peer, incarnation: incarnation, wake: wake, done: make(chan struct{})}
	if err := s.peers.link(l, s.cfg.Now()); err != nil {
		return nil, err
	}
	s.settleAll()
	return l, nil
}

// Close says that the connection has ended.
func (l *Link) Close() {
	now := l.set.cfg.Now()
	l.set.peers.change(l.peer, func(p *peer) {
		if p.link == l {
			p.unlink(now)
		}
	})
	l.set.settleAll()
}

// Done is closed when the link has been closed or superseded.
func (l *Link) Done() <-chan struct{} { return l.done }

func (l *Link) closed() bool {
	select {
	case <-l.done:
		return true
	default:
		return false
	}
}

// offer has r asked what it has to say.
func (l *Link) offer(r *Replica) {
	if l.live.add(r) {
		l.wake()
	}
}

// offerLagging is offer for what must not hold up live traffic.
func (l *Link) offerLagging(r *Replica) {
	if l.lagging.add(r) && l.mayCatchUp() {
		l.wake()
	}
}

func (l *Link) mayCatchUp() bool { return l.catchingUp.Load() < catchUpBytes }

// Collect returns the next envelope and its batches, which the caller frees, or
// nil if there is nothing to send. Live and lagging replicas take turns to go first.
func (l *Link) Collect() (*leatv1.Envelope, mem.BufferSlice) {
	var out envelope
	l.laggardsFirst = !l.laggardsFirst
	for out.bytes < envelopeBytes && len(out.notes) < envelopeNotes && !l.closed() {
		r := l.next()
		if r == nil {
			break
		}
		r.speak(l, &out)
	}
	if len(out.notes) == 0 {
		return nil, nil
	}
	return &leatv1.Envelope{Notes: out.notes}, out.batches
}

func (l *Link) next() (r *Replica) {
	if !l.laggardsFirst {
		r = l.live.take()
	}
	if r == nil && l.mayCatchUp() {
		r = l.lagging.take()
	}
	if r == nil {
		r = l.live.take()
	}
	return r
}

// Receive acts on an envelope, and keeps none of batches. It may wait for the
// disk until ctx ends. After an error, close the link.
func (l *Link) Receive(ctx context.Context, in *leatv1.Envelope, batches []byte) error {
	for _, note := range in.GetNotes() {
		if l.closed() {
			return wire.Unavailable.Errorf("the link to node %d has been superseded", l.peer)
		}
		size := int64(note.GetSizeBytes())
		if size > int64(len(batches)) {
			return wire.MalformedBatch.Errorf("node %d lists more batches than it has sent", l.peer)
		}
		if r := l.set.Replica(note.GetTopicId(), note.GetPartition()); r != nil {
			r.hear(ctx, l, note, batches[:size])
		}
		batches = batches[size:]
	}
	return nil
}

// An envelope is one that is being filled.
type envelope struct {
	notes   []*leatv1.Note
	batches mem.BufferSlice
	bytes   int
}

// add takes over batches, which may be nil.
func (e *envelope) add(note *leatv1.Note, batches mem.Buffer) {
	e.notes = append(e.notes, note)
	if batches != nil {
		note.SizeBytes = uint32(batches.Len())
		e.batches, e.bytes = append(e.batches, batches), e.bytes+batches.Len()
	}
}
