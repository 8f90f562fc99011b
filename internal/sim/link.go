package sim

import (
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/spu/replica"
)

const maxReplayed = 12

// A linkEnd is one process's end of its connection to another.
type linkEnd struct {
	*process
	other      *linkEnd
	out        *pipe
	link       *replica.Link // nil until it is greeted
	recent     []func()      // each sends an envelope again
	heard      time.Duration
	collecting bool
	closed     bool
}

// tendLinks drops silent links, and dials the higher nodes that it has none to.
func (p *process) tendLinks() {
	for _, peer := range p.nodes {
		end := p.links[peer.id]
		switch {
		case end == nil:
			if p.id < peer.id && peer.serving() && p.connected(p.id, peer.id) {
				p.dial(peer.running)
			}
		case !end.other.closed && end.other.responsive() && p.reaches(peer.id, p.id):
			end.heard = p.now // as by an empty envelope
		case p.now-end.heard > replica.Silence:
			end.close()
		}
	}
}

func (p *process) dial(peer *process) {
	ours := &linkEnd{process: p, out: p.pipeTo(peer, p.id), heard: p.now}
	theirs := &linkEnd{process: peer, out: p.pipeTo(p, peer.id), other: ours}
	ours.other, p.links[peer.id] = theirs, ours
	ours.out.send(func() {
		theirs.out.send(ours.greeted)
		theirs.greeted()
	})
}

func (e *linkEnd) greeted() {
	peer := e.other.process
	link, err := e.set.Connect(peer.id, peer.incarnation, e.wake)
	e.tracef("links to n%d: %v", peer.id, err)
	if err != nil {
		e.close()
		return
	}
	old := e.links[peer.id]
	e.link, e.links[peer.id], e.heard = link, e, e.now
	if old != nil && old != e {
		old.close()
	}
	e.wake()
}

func (e *linkEnd) close() {
	if e.closed {
		return
	}
	e.tracef("closes its link to n%d", e.other.id)
	e.hangUp()
	if e.link != nil {
		e.link.Close()
	}
}

// hangUp is the kernel's part of closing.
func (e *linkEnd) hangUp() {
	e.closed, e.other.out.closed = true, true
	if e.links[e.other.id] == e {
		e.links[e.other.id] = nil
	}
	e.out.send(e.other.close)
}

func (e *linkEnd) wake() {
	if !e.collecting {
		e.collecting = true
		e.soon(e.collect)
	}
}

func (e *linkEnd) collect() {
	e.collecting = false
	for !e.closed {
		envelope, buffers := e.link.Collect()
		if envelope == nil {
			return
		}
		batches := buffers.Materialize()
		buffers.Free()
		if e.alive() {
			e.post(proto.CloneOf(envelope), batches)
		}
	}
}

func (e *linkEnd) post(envelope *leatv1.Envelope, batches []byte) {
	if e.mishap(envelopeLost) {
		e.tracef("loses to n%d: %v", e.other.id, notes{envelope})
		return
	}
	send := func() { e.out.send(func() { e.other.receive(envelope, batches) }) }
	send()
	e.recent = append(e.recent[max(len(e.recent)-maxReplayed+1, 0):], send)
	if e.mishap(envelopeReplayed) {
		e.after(e.spell(), send)
	}
}

func (e *linkEnd) replay() {
	for _, send := range e.recent {
		if e.chance(0.5) {
			e.count(envelopeReplayed)
			e.after(e.upTo(4*e.usualLatency), send)
		}
	}
}

func (e *linkEnd) receive(envelope *leatv1.Envelope, batches []byte) {
	if e.trace != nil {
		e.tracef("hears from n%d: %v", e.other.id, notes{envelope})
	}
	e.appending = !slices.ContainsFunc(envelope.GetNotes(), func(n *leatv1.Note) bool { return n.GetCut() != nil || n.GetPatch() != nil })
	defer func() { e.appending = false }()
	for _, note := range envelope.GetNotes() {
		switch {
		case note.GetCut() != nil:
			e.reached(cut, e.node)
		case note.GetRefill() != nil:
			e.reached(refill, e.node)
		case note.GetPatch() != nil && note.GetSizeBytes() > 0:
			e.reached(patch, e.node)
		}
	}
	lent := slices.Clone(batches)
	defer e.pool.Put(&lent)
	if err := e.link.Receive(e.ended, envelope, lent); err != nil {
		e.tracef("cannot receive: %v", err)
		e.close()
	}
}

// A spoilingPool wipes what it is given back, so that any later use shows (P4).
type spoilingPool struct{}

func (spoilingPool) Get(length int) *[]byte { return new(make([]byte, length)) }
func (spoilingPool) Put(buf *[]byte)        { clear(*buf) }
