package sim

import (
	"context"
	"iter"

	"github.com/leatstream/leat/sc/policy"
	"github.com/leatstream/leat/sc/store"
)

// A watch is a process's stream of assignments.
type watch struct {
	*process
	pipe *pipe
	next func() (store.Change, bool)
	stop func()
	sent uint64
	due  bool
}

// watch gives a process a new stream, which begins with all its assignments.
func (c *controller) watch(p *process) {
	p.watch.end()
	p.watch = &watch{process: p, pipe: c.pipeTo(p, controllerHost)}
	p.watch.next, p.watch.stop = iter.Pull(c.state.Watch(context.Background()))
	p.watch.wake()
}

// wake sends what has changed. The later that is, the more revisions it covers.
func (w *watch) wake() {
	if w.due {
		return
	}
	w.due = true
	w.after(w.latency(controllerHost, w.id), func() {
		w.due = false
		if w.pipe.closed || w.controller.state.View().Revision() == w.sent {
			return
		}
		change, _ := w.next() // There is a change, so this does not block.
		if !change.Resync && change.View.Revision() > w.sent+1 {
			w.count(watchCoalesced)
		}
		w.sent = change.View.Revision()
		update := policy.Assignments(change, w.id)
		w.pipe.send(func() { w.apply(update) })
	})
}

func (w *watch) end() {
	if w != nil {
		w.pipe.closed = true
		w.stop()
	}
}
