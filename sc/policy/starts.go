package policy

import (
	"cmp"
	"maps"
	"slices"

	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	scv1 "github.com/leatstream/leat/sc/proto/leat/sc/v1"
	"github.com/leatstream/leat/sc/store"
)

// What a start may be besides an offset.
const (
	oldest  = -1
	noStart = -2
)

// readStarts returns a start for each partition, which may be changed in place.
func (a *account) readStarts(r store.Reader) []int64 {
	if a.starts == nil {
		stored, _ := starts.Get(r, a.key)
		a.starts = cmp.Or(stored, new(scv1.Starts))
		a.starts.Offsets = append(a.starts.Offsets, slices.Repeat([]int64{noStart}, int(a.partitions)-len(a.starts.Offsets))...)
	}
	return a.starts.Offsets
}

// storeStarts gives a start to each of a joiner's partitions that has none. It has no
// effect on one with a commit.
func (a *account) storeStarts(r store.Reader, joiner *scv1.Member, req *leatv1.JoinConsumerRequest) {
	offsets, wanted := a.readStarts(r), joiner.GetWanted()
	if len(wanted) == 0 {
		wanted = a.allPartitions()
	}
	for _, index := range wanted {
		if offsets[index] != noStart {
			continue
		}
		offset, given := req.GetStarts()[index]
		if !given || req.GetAgain() || index >= a.GetFirstPartitions() {
			offset = oldest
		}
		offsets[index], a.startsChanged = offset, true
	}
}

func (a *account) checkOffsets(offsets map[int32]int64) error {
	for _, index := range slices.Sorted(maps.Keys(offsets)) {
		if err := a.checkPartitions(index); err != nil {
			return err
		}
		if offsets[index] < oldest {
			return wire.Invalid.Errorf("%s has no offset %d: use zero or more", label(a.ref.GetTopic(), index), offsets[index])
		}
	}
	return nil
}

// ResetConsumer puts starts in the place of a stopped consumer's positions.
func ResetConsumer(txn *store.Txn, req *leatv1.ResetConsumerRequest, nowMS int64) error {
	return editStopped(txn, req, req.GetConsumer(), func(a *account) error {
		if err := a.checkOffsets(req.GetOffsets()); err != nil {
			return err
		}
		a.restart(txn, req.GetOffsets())
		a.starts.StoredMs = nowMS
		starts.Put(txn, a.key, a.starts)
		return nil
	})
}

// DeleteConsumer forgets a stopped consumer's positions, and with the last the consumer.
func DeleteConsumer(txn *store.Txn, req *leatv1.DeleteConsumerRequest) error {
	return editStopped(txn, req, req.GetConsumer(), func(a *account) error {
		indexes := req.GetPartitions()
		if len(indexes) == 0 {
			indexes = a.allPartitions()
		}
		if err := a.checkPartitions(indexes...); err != nil {
			return err
		}
		none := map[int32]int64{}
		for _, index := range indexes {
			none[index] = noStart
		}
		if commitsLeft := a.restart(txn, none); commitsLeft > 0 || slices.Max(a.starts.Offsets) > noStart {
			starts.Put(txn, a.key, a.starts)
		} else {
			deleteConsumer(txn, a.key)
		}
		return nil
	})
}

// editStopped is once for a change to a consumer that must have no members (G1).
func editStopped(txn *store.Txn, req request, ref *leatv1.ConsumerRef, edit func(*account) error) error {
	txn.Quiet()
	a, err := readAccount(txn, ref)
	if err != nil {
		return err
	}
	return doOnce(txn, req, a.key, func() error {
		if err := a.checkExists(); err != nil {
			return err
		}
		if len(a.GetMembers()) > 0 {
			return wire.ConsumerActive.Errorf("%s: %s", a.activity(), howToStop)
		}
		return edit(a)
	})
}

// restart changes some partitions' starts, and deletes their commits.
func (a *account) restart(txn *store.Txn, changes map[int32]int64) (commitsLeft int) {
	offsets, doomed := a.readStarts(txn), map[string]bool{}
	for index, offset := range changes {
		offsets[index], doomed[commitName(a.key, index)] = offset, true
	}
	for _, name := range commits.Names(txn, a.key+"/", MaxPartitions) {
		if doomed[name] {
			commits.Delete(txn, name)
		} else {
			commitsLeft++
		}
	}
	return commitsLeft
}
