package sim

import (
	"errors"
	"slices"

	"github.com/leatstream/leat/storage"
)

// lookInto follows each thing that a node does. Clients would notice a record
// committed on too few disks only after further faults; from inside it shows at once.
func (p *partition) lookInto(n *node) {
	log := p.log(n)
	if log == nil {
		return
	}
	progress, err := n.running.set.Replica(p.logID.Topic, 0).Progress()
	if progress.Trimmed > p.trimmed {
		p.trimmed = progress.Trimmed
		p.seen.Removed(p.trimmed)
		defer p.checkCopies()
	}
	if err != nil || progress.Committed <= int64(len(p.epochs)) {
		p.checkCopy(n)
		return
	}
	for offset := int64(len(p.epochs)); offset < progress.Committed; offset++ {
		p.epochs = append(p.epochs, log.EpochAt(offset))
	}
	p.checkCopies()
}

func (p *partition) checkCopies() {
	for _, n := range p.nodes {
		p.checkCopy(n)
	}
}

// checkCopy tells the checker how much of the committed log a node has, if it is in
// sync and has no wound. Two logs agree up to an offset at which their epochs do.
func (p *partition) checkCopy(n *node) {
	log := p.log(n)
	if log == nil || !n.running.alive() {
		return
	}
	counted := slices.Contains(p.state.GetInSync(), n.id) && !n.flipped()
	if p.checkStart(n, log, counted); !counted {
		return
	}
	committed := int64(len(p.epochs))
	held := min(log.Offsets().Synced, committed)
	if damage, ok := errors.AsType[*storage.CorruptError](log.Damage()); ok {
		held = min(held, damage.Lost.Base)
	}
	for held > 0 && log.EpochBefore(held) != p.epochs[held-1] {
		held--
	}
	p.seen.InSyncHolds(int(n.id), held, committed)
}
