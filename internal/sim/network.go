package sim

import "time"

// A host is a node's ID, or one of these.
const (
	controllerHost = 0
	maxNodes       = 5
	clientHost     = maxNodes + 1
)

// A network says how hosts reach each other. Faults overlap, so each is a count.
type network struct {
	cut     [clientHost + 1][clientHost + 1]int // from, to
	lagging [clientHost + 1][clientHost + 1]int
	lossy   int // notes and calls are lost, repeated and replayed
}

func (w *world) reaches(from, to int32) bool { return w.cut[from][to] == 0 }

func (w *world) connected(a, b int32) bool { return w.reaches(a, b) && w.reaches(b, a) }

func (w *world) latency(from, to int32) time.Duration {
	if w.lagging[from][to] > 0 {
		return w.spell() / 2
	}
	return 50*time.Microsecond + w.upTo(w.usualLatency)
}

// A pipe is one direction of a TCP connection. It keeps order, and a split or a
// pause only holds up what is in it.
type pipe struct {
	*world
	from, to int32
	receiver *process // nil unless it leads to a node
	queue    []func()
	arrived  int // of the queue
	waiting  bool
	last     time.Duration
	closed   bool
}

func (w *world) pipeTo(receiver *process, from int32) *pipe {
	return &pipe{world: w, from: from, to: receiver.id, receiver: receiver}
}

func (p *pipe) send(deliver func()) {
	p.queue = append(p.queue, deliver)
	p.last = max(p.last, p.now+p.latency(p.from, p.to))
	p.after(p.last-p.now, func() {
		if p.arrived++; !p.waiting {
			p.drain()
		}
	})
}

func (p *pipe) drain() {
	for p.waiting = false; p.arrived > 0 && !p.closed; p.arrived-- {
		if !p.reaches(p.from, p.to) || p.receiver != nil && p.receiver.paused > 0 {
			p.waiting = true
			p.stall(p.drain)
			return
		}
		deliver := p.queue[0]
		p.queue = p.queue[1:]
		if p.receiver == nil {
			deliver()
		} else {
			p.receiver.do(deliver)
		}
	}
}

// mishap reports whether a message meets with one.
func (w *world) mishap(kind Event) bool {
	if w.lossy == 0 || !w.chance(0.15) {
		return false
	}
	w.count(kind)
	return true
}

// call sends the controller a request, which may come late, twice or never.
func (w *world) call(from int32, handle func()) {
	if w.mishap(callLost) || !w.reaches(from, controllerHost) && w.chance(0.7) {
		return
	}
	send := func() { (&pipe{world: w, from: from, to: controllerHost}).send(handle) }
	if !w.mishap(callDelayed) {
		send()
	} else {
		w.after(w.spell(), send)
	}
	if w.mishap(callRepeated) {
		w.after(w.spell(), send)
	}
}
