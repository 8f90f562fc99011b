package state

import (
	"strings"

	"github.com/leatstream/leat/internal/agent/spec"
	"github.com/leatstream/leat/internal/agent/warp"
)

// A link is one client's subscription to a cell.
type link struct {
	queue *Queue
	name  linkName
	lane  *lane
	cell  *cell
	// head begins each of its events.
	head string
	// unsent has the messages that a later change may still replace, by key. The queue's lock guards it.
	unsent shrinkingMap[*message]
	// synced is that of its latest snapshot with entries, until that is known to have been sent.
	synced chan struct{}
}

// A linkName is a node and a lane as the client spelled them, which replies repeat.
type linkName struct{ node, lane string }

func (n linkName) envelope(tag warp.Tag) string {
	return string(warp.AppendHead(nil, tag, n.node, n.lane))
}

// Link queues @linked, and then the lane's changes. A second call repeats only the @linked.
// If the lane is not found it queues nothing, and returns ErrNoNode or ErrNoLane.
func (q *Queue) Link(node, lane string) error {
	q.store.mu.Lock()
	defer q.store.mu.Unlock()
	l, _, err := q.link(linkName{node, lane})
	if err == nil {
		q.Send(l.name.envelope(warp.Linked))
	}
	return err
}

// Sync queues @linked unless there is a link already, what the lane holds, and @synced. The
// changes that follow are exactly those that this lacks. Its errors are Link's.
func (q *Queue) Sync(node, lane string) error {
	q.store.mu.Lock()
	defer q.store.mu.Unlock()
	l, isNew, err := q.link(linkName{node, lane})
	if err != nil {
		return err
	}
	if isNew {
		q.Send(l.name.envelope(warp.Linked))
	}
	if l.lane.Kind == spec.Command {
		q.Send(l.name.envelope(warp.Synced))
		return nil
	}
	snapshot := l.lane.table.snapshot(l.cell.id)
	c := &cursor{link: l, of: snapshot}
	if snapshot.Len() > 0 {
		c.synced = make(chan struct{})
		l.synced = c.synced
	}
	q.add(&message{kind: syncing, link: l, value: snapshot.Value, sync: c})
	return nil
}

// AwaitSync returns once a link has no entries of a snapshot left to send, or the queue is done.
// Call it before Unlink: only while there is a link is a snapshot's memory counted.
func (q *Queue) AwaitSync(node, lane string) {
	var synced chan struct{}
	q.store.mu.Lock()
	if l := q.links[linkName{node, lane}]; l != nil {
		synced = l.synced
	}
	q.store.mu.Unlock()
	if synced != nil {
		select {
		case <-synced:
		case <-q.done:
		}
	}
}

func (q *Queue) link(name linkName) (l *link, isNew bool, err error) {
	if q.links == nil {
		return nil, false, ErrClosed
	}
	if l := q.links[name]; l != nil {
		return l, false, nil
	}
	lane, node, err := q.store.find(name.node, name.lane)
	if err != nil {
		return nil, false, err
	}
	name = linkName{strings.Clone(name.node), lane.Name}
	l = &link{queue: q, name: name, lane: lane, cell: lane.table.open(lane.cellOf(node)), head: name.envelope(warp.Event)}
	if l.cell.links == nil {
		l.cell.links = map[*link]struct{}{}
	}
	q.links[name], l.cell.links[l], lane.links[l] = l, struct{}{}, struct{}{}
	q.adjust(l.excess())
	return l, true, nil
}

// excess is what a long URI adds to a link's memory, of which the limit on links knows nothing.
func (l *link) excess() int {
	const copies, usual = 4, 128
	return copies * max(len(l.name.node)-usual, 0)
}

// Unlink ends a link with @unlinked, and reports whether there was one.
func (q *Queue) Unlink(node, lane string) bool {
	q.store.mu.Lock()
	defer q.store.mu.Unlock()
	l := q.links[linkName{node, lane}]
	if l != nil {
		l.end("")
	}
	return l != nil
}

// Has reports whether the queue has a link.
func (q *Queue) Has(node, lane string) bool {
	q.store.mu.Lock()
	defer q.store.mu.Unlock()
	return q.links[linkName{node, lane}] != nil
}

// Close ends the queue's links, without a word, and drops what it holds.
func (q *Queue) Close() {
	q.mu.Lock()
	q.fail(ErrClosed)
	q.mu.Unlock()

	q.store.mu.Lock()
	defer q.store.mu.Unlock()
	for _, l := range q.links {
		l.detach()
	}
	q.links = nil
}

func (l *link) end(reason string) {
	l.detach()
	l.queue.Send(l.name.envelope(warp.Unlinked) + reason)
}

func (l *link) detach() {
	l.queue.adjust(-l.excess())
	delete(l.queue.links, l.name)
	delete(l.lane.links, l)
	if delete(l.cell.links, l); len(l.cell.links) == 0 {
		l.cell.links = nil
		l.lane.table.dropIfUnused(l.cell)
	}
}
