package replica

import (
	"google.golang.org/grpc/mem"

	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/storage"
)

// readCompacted is Read, and also says how far the log was compacted meanwhile.
func (r *Replica) readCompacted(from, below int64, maxBytes int) (mem.Buffer, storage.Compaction, error) {
	for {
		before := r.log.Compaction()
		batches, err := r.Read(from, below, maxBytes)
		if err != nil || r.log.Compaction() == before {
			return batches, before, err
		}
		free(batches)
	}
}

// readAsLeader is readCompacted for a leader. Unless it is being restored, nothing more
// will be copied to it, so what it inherited of compaction past its end does not hold.
func (r *Replica) readAsLeader(from, below int64, maxBytes int) (mem.Buffer, storage.Compaction, error) {
	end := r.log.Offsets().Appended
	batches, compaction, err := r.readCompacted(from, below, maxBytes)
	if compaction.Reach > r.log.Offsets().Appended && !r.Topic().GetRestoring() {
		compaction = compaction.Below(end) // It was forced to lead while it was being filled.
	}
	return batches, compaction, err
}

// ReadOn is [Replica.Read] for a reader with a horizon, which is nil until it
// has read anything. It returns the horizon that goes with the batches.
func (r *Replica) ReadOn(horizon *int64, from, below int64, maxBytes int) (mem.Buffer, *int64, error) {
	batches, compaction, err := r.readAsLeader(from, below, maxBytes)
	switch {
	case err != nil:
		return nil, horizon, err
	case horizon == nil:
		return batches, &compaction.Clean, nil
	case compaction.Overtakes(from, *horizon):
		free(batches)
		return nil, horizon, r.Errorf(wire.Overtaken,
			"compaction has dropped deletions up to offset %d that this reader, at offset %d, has not seen: discard what was read, and start again from the beginning",
			compaction.Dropped-1, from)
	}
	return batches, new(min(*horizon, compaction.Clean)), nil
}

func compactionToProto(c storage.Compaction) *leatv1.Compaction {
	if c == (storage.Compaction{}) {
		return nil
	}
	return &leatv1.Compaction{Dropped: c.Dropped, Clean: c.Clean, Reach: c.Reach}
}

func compactionFromProto(c *leatv1.Compaction) storage.Compaction {
	return storage.Compaction{Dropped: c.GetDropped(), Clean: c.GetClean(), Reach: c.GetReach()}
}

// describePatchLocked says what another replica has to know of batches to take them.
func (r *Replica) describePatchLocked(c storage.Compaction) *leatv1.Patch {
	return &leatv1.Patch{
		Compaction: compactionToProto(c), ReachEpoch: r.log.EpochAt(c.Reach - 1),
		Whole: r.sure && r.inSyncLocked(r.set.self) && r.log.Damage() == nil,
	}
}

// sharesReachLocked reports whether the log has the records for whose sake others
// were removed from a patch. They are committed, but an election may have been forced.
func (r *Replica) sharesReachLocked(patch *leatv1.Patch) bool {
	reach := patch.GetCompaction().GetReach()
	return reach <= r.mending.lost.Base || patch.GetReachEpoch() >= 0 && r.log.EpochAt(reach-1) == patch.GetReachEpoch()
}

// giveUpMendingLocked is for a log that is compacted too differently from a whole one
// to take its batches. It withdraws from the in-sync set, and only then is refilled.
func (r *Replica) giveUpMendingLocked(from *Link, note *leatv1.Note) {
	m := &r.mending
	if note.GetPatch().GetWhole() && r.isCurrentLocked(note) && overdue(m.since, mendPatience, r.set.cfg.Now()) {
		m.hopeless = true
		r.following.overtaken = r.following.overtaken || !r.inSyncLocked(r.set.self) && r.obeysLocked(from, note)
	}
}
