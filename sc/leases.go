package sc

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/sc/link"
	"github.com/leatstream/leat/sc/policy"
	"github.com/leatstream/leat/sc/store"
)

// A lease is counted in ticks, so that a pause of the leader itself condemns nobody.
const (
	leaseTime  = 4 * time.Second
	leaseTicks = int32(leaseTime / link.PulseInterval)
)

// A life is a node from one start to the next.
type life struct {
	id          int32
	incarnation int64
}

func lifeOf(node *leatv1.Node) life { return life{node.GetId(), node.GetIncarnation()} }

// A lease says whether a life goes on.
type lease struct {
	silentTicks atomic.Int32
	stop        context.CancelFunc
}

func (l *lease) holds() bool { return l.silentTicks.Load() <= leaseTicks }

// lapse and renew report whether they changed the verdict.
func (l *lease) lapse() bool { return l.silentTicks.Swap(leaseTicks+1) <= leaseTicks }
func (l *lease) renew() bool { return l.silentTicks.Swap(0) > leaseTicks }

// leases are those of one spell. Only its loop touches held.
type leases struct {
	*Controller
	held    map[life]*lease
	news    wire.Signal // a verdict or the metadata has changed
	hearing sync.WaitGroup
}

// keepLeases hears the nodes' pulses, and records which are online.
func (c *Controller) keepLeases(spell context.Context) {
	l := &leases{Controller: c, news: wire.NewSignal()}
	defer l.hearing.Wait()
	l.hearing.Go(func() {
		for range c.store.Watch(spell) {
			l.news.Raise()
		}
	})
	ticker := time.NewTicker(link.PulseInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			l.tick()
		case <-l.news:
		case <-spell.Done():
			return
		}
		l.review(spell)
	}
}

func (l *leases) tick() {
	for _, lease := range l.held {
		if lease.holds() {
			lease.silentTicks.Add(1)
		}
	}
}

// review keeps a lease for each node that is online or could be again, and records
// the verdicts that have changed.
func (l *leases) review(spell context.Context) {
	held := map[life]*lease{}
	for _, node := range policy.Nodes(l.store.View()) {
		online := isOnline(node)
		if !online && node.GetState() != leatv1.NodeState_NODE_STATE_OFFLINE {
			continue
		}
		lease := l.held[lifeOf(node)]
		if lease == nil {
			lease = l.grant(spell, node, online)
		}
		held[lifeOf(node)] = lease
		if sameStart(node, l.self) {
			lease.renew()
		}
		if holds := lease.holds(); holds != online {
			l.record(spell, node, holds)
		}
	}
	for life, lease := range l.held {
		if held[life] == nil {
			lease.stop()
		}
	}
	l.held = held
}

// grant gives a node that was online a whole lease, whatever came before (C4).
func (l *leases) grant(spell context.Context, node *leatv1.Node, online bool) *lease {
	ctx, stop := context.WithCancel(spell)
	lease := &lease{stop: stop}
	if !online {
		lease.lapse()
	}
	if node.GetFolderId() != l.self.GetFolderId() {
		l.hearing.Go(func() {
			l.cfg.Ear.Hear(ctx, node.GetAddress(), func(news link.News) {
				if lease.take(news, node) {
					l.news.Raise()
				}
			})
		})
	}
	return lease
}

// take reports whether news of a node has changed the verdict. A later start of the
// same folder counts as silence, since it is about to register. So does a node that is
// heard but cannot hear, since its partitions would wait for it for ever.
func (l *lease) take(news link.News, node *leatv1.Node) (changed bool) {
	switch heard := news.Introduction.GetNode(); {
	case heard != nil && sameStart(heard, node):
		return !news.Introduction.GetAdrift() && l.renew()
	case news.Refused, heard != nil && heard.GetFolderId() != node.GetFolderId():
		return l.lapse()
	default:
		return false
	}
}

// sameStart does not compare incarnations, as a new folder has yet to learn its own.
func sameStart(a, b *leatv1.Node) bool {
	return a.GetFolderId() == b.GetFolderId() && a.GetStartId() == b.GetStartId()
}

// awaitVerdict waits until a node answers or is no longer online. One that has only
// just died has some of its lease left, and a new leader gives it a whole one.
func (c *Controller) awaitVerdict(ctx context.Context, id int32) error {
	view, err := c.store.Read(ctx)
	if err != nil {
		return err
	}
	node := onlineNode(view, id)
	if node == nil || sameStart(node, c.self) {
		return nil
	}
	var hearing sync.WaitGroup
	defer hearing.Wait()
	ctx, stop := context.WithTimeout(ctx, 2*leaseTime)
	defer stop()
	hearing.Go(func() {
		c.cfg.Ear.Hear(ctx, node.GetAddress(), func(news link.News) {
			if sameStart(news.Introduction.GetNode(), node) {
				stop()
			}
		})
	})
	for change := range c.store.Watch(ctx) {
		if lifeOf(onlineNode(change.View, id)) != lifeOf(node) {
			break
		}
	}
	return nil
}

func onlineNode(view store.View, id int32) *leatv1.Node {
	for _, node := range policy.Nodes(view) {
		if node.GetId() == id && isOnline(node) {
			return node
		}
	}
	return nil
}

// record leaves a failure to the next tick.
func (l *leases) record(spell context.Context, node *leatv1.Node, online bool) {
	err := l.commit(spell, func(txn *store.Txn) { policy.SetOnline(txn, node.GetId(), node.GetIncarnation(), online) })
	switch {
	case err != nil:
	case online:
		l.cfg.Logger.Info("a node is online again", "node", node.GetId())
	default:
		l.cfg.Logger.Warn("a node is offline", "node", node.GetId(), "address", node.GetAddress())
	}
}
