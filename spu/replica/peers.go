package replica

import (
	"sync"
	"time"

	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

// A peer is what this node knows of another.
type peer struct {
	node *leatv1.Node // the controller's word, or nil
	link *Link        // nil while there is none
	// givenUpAt is when having no link begins to count against it.
	givenUpAt time.Time
}

func (p peer) online() bool { return p.node.GetState() == leatv1.NodeState_NODE_STATE_ONLINE }

func (p peer) unreachable(now time.Time) bool { return p.link == nil && !now.Before(p.givenUpAt) }

// current reports whether the link leads to the incarnation that is online.
func (p peer) current() bool {
	return p.online() && p.link != nil && p.link.incarnation == p.node.GetIncarnation()
}

type peers struct {
	mu   sync.RWMutex
	byID map[int32]peer
}

func (ps *peers) get(id int32) peer {
	ps.mu.RLock()
	defer ps.mu.RUnlock()
	return ps.byID[id]
}

func (ps *peers) change(id int32, change func(*peer)) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	if ps.byID == nil {
		ps.byID = map[int32]peer{}
	}
	p := ps.byID[id]
	change(&p)
	ps.byID[id] = p
}

// learn ends the links to incarnations that have been superseded.
func (ps *peers) learn(nodes []*leatv1.Node, now time.Time) {
	for _, node := range nodes {
		ps.change(node.GetId(), func(p *peer) {
			if p.link != nil && p.link.incarnation < node.GetIncarnation() {
				p.unlink(now)
			}
			if p.node.GetIncarnation() != node.GetIncarnation() {
				p.givenUpAt = now.Add(Silence) // one of the two has only just started
			}
			p.node = node
		})
	}
}

func (ps *peers) link(l *Link, now time.Time) (err error) {
	ps.change(l.peer, func(p *peer) {
		if l.incarnation < p.node.GetIncarnation() || p.link != nil && l.incarnation < p.link.incarnation {
			err = wire.WrongIdentity.Errorf("incarnation %d of node %d has been superseded", l.incarnation, l.peer)
			return
		}
		p.unlink(now)
		p.link = l
	})
	return err
}

func (p *peer) unlink(now time.Time) {
	if p.link != nil {
		close(p.link.done)
		p.link, p.givenUpAt = nil, now.Add(redialGrace)
	}
}
