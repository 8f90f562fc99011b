package sim

import (
	"slices"
	"time"
)

// A wound is the loss of synced data. The package's comment says how they are rationed.
type wound struct {
	node  *node // nil if it is on all replicas of a partition
	at    time.Duration
	wiped bool
	// scars report whether damage is still in a segment, where nobody may know of it.
	scars []func() bool
}

// healed reports whether there is no wound, or none any more.
func (w *world) healed() bool {
	shows := func(scar func() bool) bool { return scar() }
	if w.wound != nil && w.committedSince(w.wound.at) && w.wound.node.mended() && !slices.ContainsFunc(w.wound.scars, shows) {
		w.count(woundHealed)
		w.wound = nil
	}
	return w.wound == nil
}

// committedSince reports whether all that was written by then is safe on enough disks.
func (w *world) committedSince(t time.Duration) bool {
	return !slices.ContainsFunc(w.partitions, func(p *partition) bool {
		return p.committedAsOf <= t || len(p.state.GetInSync()) < int(p.config.GetMinInSync())
	})
}

// mended reports whether the node, if there is one, is back and knows of no damage.
func (n *node) mended() bool {
	return n == nil || !slices.ContainsFunc(n.partitions, func(p *partition) bool {
		return slices.Contains(p.state.GetReplicas(), n.id) && (p.log(n) == nil || p.log(n).Damage() != nil)
	})
}

// flipped reports whether the node may be without records through no fault of its own.
func (n *node) flipped() bool {
	return n.wound != nil && !n.wound.wiped && (n.wound.node == nil || n.wound.node == n)
}

func (p *partition) redundant() bool { return p.config.GetMinInSync() >= 2 }

func (w *world) allRedundant() bool {
	return !slices.ContainsFunc(w.partitions, func(p *partition) bool { return !p.redundant() })
}
