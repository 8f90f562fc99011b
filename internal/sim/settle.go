package sim

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/leatstream/leat/internal/batch"
	"github.com/leatstream/leat/storage"
)

// settleLimit is how long each step of settling may take.
const settleLimit = 30 * time.Second

// settle ends the faults, and returns what keeps the cluster from coming to rest.
func (w *world) settle() error {
	w.tracef("faults stop")
	w.calm, w.quiet, w.scrubRate = true, true, 0.5
	for _, n := range w.nodes {
		n.opsToLive, n.syncsToFail = 0, 0
	}
	w.runFor(settleLimit, func() bool {
		return w.lasting == 0 && w.allServe() &&
			!slices.ContainsFunc(w.nodes, func(n *node) bool { return n.running.ailing || n.running.leaving })
	})
	for _, n := range w.nodes {
		w.controller.drain(n, true)
	}
	// Traffic can hide a wait that nothing else would end.
	if w.chance(0.5) {
		w.draining = w.chance(0.5)
		if err := w.comeToRest(); err != nil {
			return err
		}
	}
	w.quiet, w.draining = false, false
	w.history.FaultsStopped()
	for _, p := range w.partitions {
		p.producers[0].produce()
	}
	w.runFor(settleLimit, func() bool {
		return !slices.ContainsFunc(w.partitions, func(p *partition) bool { return !p.seen.Progressed() })
	})
	return w.comeToRest()
}

func (w *world) comeToRest() (unrest error) {
	w.quiet = true
	w.runFor(settleLimit, func() bool {
		if unrest = w.unrest(); unrest == nil {
			w.scrub()
			unrest = w.unrest()
		}
		return unrest == nil
	})
	return unrest
}

// scrub finishes the pass under way on each node, and makes a whole one.
func (w *world) scrub() {
	for _, n := range w.nodes {
		n.running.do(func() {
			for passes := 0; passes < 2; {
				if !n.running.set.Scrub(1 << 20) {
					passes++
				}
			}
		})
	}
}

func (w *world) unrest() error {
	if !w.allServe() {
		return errors.New("a node does not come back")
	}
	for _, p := range w.partitions {
		if err := p.unrest(); err != nil {
			return fmt.Errorf("%v does not settle: %w", p, err)
		}
	}
	return nil
}

func (p *partition) unrest() error {
	switch s := p.state; {
	case p.leader() == nil || p.log(p.leader()) == nil:
		return errors.New("it has no leader")
	case len(s.GetTarget()) > 0 || len(s.GetEvicted()) > 0:
		return errors.New("its move is unfinished")
	case len(s.GetInSync()) != int(p.config.GetReplicas()):
		return errors.New("its in-sync set is not full")
	case slices.ContainsFunc(p.producers, func(pr *producer) bool { return len(pr.queue) > 0 }):
		return errors.New("a producer is still waiting")
	}
	leader := p.log(p.leader())
	start, end := leader.Offsets().Start, leader.Offsets().Appended
	if slices.ContainsFunc(p.readers, func(r *reader) bool { return r.next != end }) {
		return fmt.Errorf("a reader is not at the end, %d", end)
	}
	for _, id := range p.state.GetReplicas() {
		log := p.log(p.nodes[id-1])
		if log == nil {
			return fmt.Errorf("node %d has no log", id)
		}
		if err := errors.Join(log.Err(), log.Damage()); err != nil {
			return fmt.Errorf("node %d: %w", id, err)
		}
		if offsets := log.Offsets(); offsets != (storage.Offsets{Start: start, Appended: end, Synced: end}) {
			return fmt.Errorf("node %d has %+v, and the leader has %d to %d", id, offsets, start, end)
		}
	}
	return p.unremoved(leader)
}

// readFinalLogs cuts all power, and gives the checker what the disks then hold. In
// a cluster that never settled a replica may rightly be behind, so only the longest
// in-sync log counts.
func (w *world) readFinalLogs(settled bool) {
	stores := map[int32]*storage.Store{}
	for _, n := range w.nodes {
		options := storage.Options{FS: n.disk.PowerCut(), Now: w.time, Schedule: func(func()) {}, Logger: n.logger()}
		store, err := storage.Open(logsDir, options)
		if err != nil {
			w.failf("node %d cannot start: %v", n.id, err)
			return
		}
		stores[n.id] = store
	}
	for _, p := range w.partitions {
		var longest [][]byte
		var longestStart int64
		for _, n := range w.nodes {
			switch {
			case slices.Contains(p.state.GetInSync(), n.id):
				if start, values := p.readLog(n, stores[n.id]); settled {
					p.seen.FinalFrom(int(n.id), start, values[start:])
				} else if len(values) > len(longest) {
					longestStart, longest = start, values
				}
			case settled && slices.Contains(stores[n.id].Logs(), p.logID):
				w.failf("node %d has kept its copy of %v", n.id, p)
			}
		}
		if !settled {
			p.seen.FinalFrom(0, longestStart, longest[longestStart:])
			continue
		}
		for _, r := range p.readers {
			r.log.Finished()
		}
	}
}

// readLog returns a log's start, and its values by offset, up to any damage.
func (p *partition) readLog(n *node, store *storage.Store) (start int64, values [][]byte) {
	log, err := store.OpenLog(p.logID, storage.LogConfig{})
	if err == nil {
		start = log.Offsets().Start
		values = make([][]byte, start)
	}
	for err == nil && int64(len(values)) < log.Offsets().Appended {
		var data []byte
		data, err = log.Read(int64(len(values)), log.Offsets().Appended, 1<<20, func(size int) []byte { return make([]byte, size) })
		before := len(values)
		values = append(values, make([][]byte, max(int(batch.End(data))-before, 0))...)
		p.eachRecord(data, func(record *batch.Record) { values[record.Offset] = valueOf(record) })
		if err == nil && len(values) == before {
			err = fmt.Errorf("offset %d holds no record", before)
		}
	}
	if err != nil {
		p.failf("node %d cannot read %s in the end: %v", n.id, p.name, err)
	}
	return start, values
}
