package sim

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/spu/replica"
	"github.com/leatstream/leat/storage"
)

const (
	registerRetry = 500 * time.Millisecond
	leaveTimeout  = 2 * time.Second
)

// A process is one run of a node. It drives a replica.Set as package spu does.
type process struct {
	*node
	wasWhole    bool
	incarnation int64
	store       *storage.Store
	set         *replica.Set // nil until it has registered
	revision    uint64       // of the assignments that it has applied
	watch       *watch
	links       [maxNodes + 1]*linkEnd
	clients     []*connection
	waits       []func() (done bool)

	paused  int
	ailing  bool // a log may be offline until the next start
	leaving bool
	asking  bool
	// appending says that any disk write is an append, with only its own log locked.
	appending bool
}

// alive is false from the moment of death, even in the middle of a call.
func (p *process) alive() bool { return p.running == p && !p.disk.Halted() }

func (p *process) responsive() bool { return p.alive() && p.paused == 0 }

// do runs something in the process, once that is not paused.
func (p *process) do(run func()) {
	switch {
	case !p.alive():
		return
	case p.paused > 0:
		p.stall(func() { p.do(run) })
		return
	}
	run()
	p.tryWaits()
	if p.alive() {
		for _, partition := range p.partitions {
			partition.lookInto(p.node)
		}
	} else if p.running == p {
		p.die()
	}
}

func (p *process) later(delay time.Duration, run func()) { p.after(delay, func() { p.do(run) }) }

// soon stands for waking a goroutine.
func (p *process) soon(run func()) { p.later(p.upTo(200*time.Microsecond), run) }

// await tries something after each thing that the process does, until it is done.
func (p *process) await(try func() (done bool)) { p.waits = append(p.waits, try) }

// tryWaits goes round until none is done, since one can add or satisfy another.
func (p *process) tryWaits() {
	for i := 0; i < len(p.waits) && p.alive(); i++ {
		if p.waits[i]() {
			p.waits, i = slices.Delete(p.waits, i, i+1), -1
		}
	}
}

// schedule runs a background job of storage, when the disk gets to it.
func (p *process) schedule(job func()) {
	delay := p.upTo(p.usualSync)
	if p.slow > 0 {
		delay = p.spell() / 8
	}
	var try func()
	try = func() {
		if p.stuck > 0 {
			p.stall(func() { p.do(try) })
			return
		}
		job()
	}
	p.later(delay, try)
}

// register repeats the same start until a process has heard that it is recorded.
func (p *process) register() {
	if p.set != nil {
		return
	}
	request := &leatv1.RegisterRequest{Node: &leatv1.Node{
		Id: p.id, Address: fmt.Sprint("node", p.id), Roles: []leatv1.Role{leatv1.Role_ROLE_SPU},
		FolderId: p.folderID(), Incarnation: p.registered + 1, StartId: fmt.Sprint(p.registered),
	}}
	if p.registered > 0 {
		request.ClusterId = clusterID
	}
	p.call(p.id, func() {
		if recorded, revision := p.controller.register(p, request); recorded != nil {
			p.pipeTo(p, controllerHost).send(func() { p.serve(recorded, revision) })
		}
	})
	p.later(registerRetry, p.register)
}

func (p *process) serve(recorded *leatv1.Node, revision uint64) {
	if p.set != nil {
		return
	}
	p.incarnation, p.registered = recorded.GetIncarnation(), recorded.GetIncarnation()
	p.tracef("serves as incarnation %d, whole: %t", p.incarnation, p.wasWhole)
	p.set = replica.NewSet(replica.Config{
		Node: recorded, Revision: revision, Whole: p.wasWhole,
		Store: p.store, Pool: p.pool, Now: p.time, Logger: p.logger(), OpenAtOnce: 1, Ask: p.ask, Chore: p.chore,
		CompactionKeys: pick(p.Rand, 3, 1000),
	})
	p.controller.watch(p)
	p.later(p.upTo(replica.TickInterval), p.tick)
	p.later(p.upTo(replica.TickInterval), p.compact)
}

func (p *process) tick() {
	p.later(replica.TickInterval, p.tick)
	p.set.Tick()
	p.schedule(p.set.Trim)
	p.tendLinks()
	if p.chance(p.scrubRate) {
		p.set.Scrub(16 << 10)
	}
}

func (p *process) apply(update *leatv1.WatchAssignmentsResponse) {
	p.tracef("applies revision %d", update.GetRevision())
	if err := p.set.Apply(update); err != nil {
		p.failf("node %d was told that it is superseded: %v", p.id, err)
	}
	p.revision = max(p.revision, update.GetRevision())
}

func (p *process) chore() { p.soon(func() { p.set.DoChores() }) }

func (p *process) ask() {
	if p.asking {
		return
	}
	p.asking = true
	p.soon(func() {
		p.asking = false
		request := &leatv1.ChangePartitionsRequest{NodeId: p.id, Incarnation: p.incarnation, Changes: p.set.Requests()}
		for _, change := range request.GetChanges() {
			p.tracef("asks: %v", change)
			subject := p.nodes[cmp.Or(change.GetNodeId(), p.id)-1]
			p.reached(Event(change.GetKind().String()), subject)
			if trap := p.onAdmit; trap != nil && !p.calm && change.GetKind() == leatv1.ChangeKind_CHANGE_KIND_ADMIT {
				p.onAdmit = nil
				trap(p.node, subject)
			}
		}
		if len(request.GetChanges()) > 0 {
			p.call(p.id, func() { p.controller.change(request) })
		}
	})
}

// leave is a clean stop, which waits only so long for the handover.
func (p *process) leave() {
	if p.leaving {
		return
	}
	p.leaving = true
	p.tracef("leaves")
	p.later(leaveTimeout, p.close)
	p.call(p.id, func() {
		revision := p.controller.leave(p)
		p.pipeTo(p, controllerHost).send(func() {
			p.await(func() bool {
				if p.revision >= revision {
					p.soon(p.close)
				}
				return p.revision >= revision
			})
		})
	})
}

func (p *process) close() {
	p.set.StopCompacting()
	whole := p.set.Whole()
	if err := p.store.Close(); p.alive() {
		p.whole = whole && err == nil
		p.exit(stopped)
	}
}
