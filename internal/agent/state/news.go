package state

// crowd is how many links a cell may have, and still tell each of every change as it happens.
const crowd = 8

// news collapses the changes to cells with many links once for all of them. Otherwise one
// client's links could multiply the cost of every update to a key.
type news struct {
	items []newsItem
	index map[subject]int
}

type subject struct {
	cell *cell
	key  string
}

type newsItem struct {
	cell *cell
	change
}

func (n *news) post(c *cell, ch change) {
	if len(c.links) <= crowd {
		c.tell(ch)
		return
	}
	about := subject{c, ch.key()}
	if i, posted := n.index[about]; posted {
		n.items[i].has, n.items[i].new = ch.has, ch.new
		return
	}
	if n.index == nil {
		n.index = map[subject]int{}
	}
	n.index[about], n.items = len(n.items), append(n.items, newsItem{c, ch})
}

func (n *news) deliver() {
	for _, item := range n.items {
		if item.had || item.has {
			item.cell.tell(item.change)
		}
	}
	*n = news{}
}

func (c *cell) tell(ch change) {
	for link := range c.links {
		link.tell(ch)
	}
}

// tell queues a change in the place of an unsent one for the same key, if there is one.
func (l *link) tell(ch change) {
	kind, key, q := replaced, ch.key(), l.queue
	if ch.entry != nil {
		if kind = removed; ch.has {
			kind = updated
		}
	}
	inBulk := kind == removed || q.store.rebuilding
	q.mu.Lock()
	defer q.mu.Unlock()
	switch m := l.unsent.get(key); {
	case q.err != nil:
	case m == nil:
		m = &message{kind: kind, link: l, key: key, value: ch.new, isNewKey: !ch.had, inBulk: inBulk}
		if l.isSyncing() {
			m.kept = int32(len(ch.old))
		}
		l.unsent.put(key, m)
		q.push(m)
	case m.isNewKey && !ch.has: // the client need never know
		q.take(m)
	default:
		q.refund(m)
		m.kind, m.value, m.inBulk = kind, ch.new, inBulk
		q.charge(m)
	}
}

func (l *link) isSyncing() bool {
	select {
	case <-l.synced:
		l.synced = nil
	default:
	}
	return l.synced != nil
}
