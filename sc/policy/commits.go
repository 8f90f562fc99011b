package policy

import (
	"cmp"
	"slices"

	"github.com/dustin/go-humanize"
	"google.golang.org/protobuf/proto"

	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	scv1 "github.com/leatstream/leat/sc/proto/leat/sc/v1"
)

// One request may commit this many positions, of this many bytes together.
const (
	MaxCommits     = 1024
	MaxCommitBytes = 256 << 10
)

// Commit stores a member's positions and makes its releases. It returns the partitions
// for which it did neither, because the member does not hold their grants (G1).
func (l *Ledger) Commit(req *leatv1.CommitPositionsRequest) (lost []int32, err error) {
	a, err := l.open(req.GetConsumer())
	if err != nil {
		return nil, err
	}
	member, err := a.member(req.GetMemberId())
	if err != nil {
		return nil, err
	}
	positions, err := encodePositions(req)
	if err != nil {
		return nil, err
	}
	for i, c := range req.GetCommits() {
		name := commitName(a.key, c.GetPartition())
		last := l.commits[name]
		if last == nil {
			last, _ = commits.Get(l.txn, name)
		}
		done := last != nil && last.Generation == c.GetGeneration() && last.Sequence >= req.GetSequence()
		at, holds := findGrant(member, c.GetPartition(), c.GetGeneration())
		if !holds {
			if !done { // otherwise it is a repeat of a release
				lost = append(lost, c.GetPartition())
			}
			continue
		}
		if c.GetPosition() != nil && !done {
			l.commits[name] = &scv1.Commit{
				Partition: c.GetPartition(), Position: positions[i], Generation: c.GetGeneration(), Sequence: req.GetSequence(), StoredMs: l.nowMS,
			}
		}
		if c.GetRelease() {
			a.release(member, at)
		}
	}
	return lost, nil
}

// Take ends grants that a member has been too slow to release.
func (l *Ledger) Take(ref *leatv1.ConsumerRef, memberID string, grants []*leatv1.Grant) error {
	a, err := l.open(ref)
	if err != nil {
		return err
	}
	member := find(a.GetMembers(), memberID)
	for _, grant := range grants {
		if at, holds := findGrant(member, grant.GetPartition(), grant.GetGeneration()); holds {
			a.release(member, at)
		}
	}
	return nil
}

func findGrant(member *scv1.Member, partition int32, generation uint64) (at int, holds bool) {
	return slices.BinarySearchFunc(member.GetGrants(), partition, func(grant *scv1.Grant, partition int32) int {
		return cmp.Or(cmp.Compare(grant.Partition, partition), cmp.Compare(grant.Generation, generation))
	})
}

func (a *account) release(member *scv1.Member, at int) {
	member.Grants = slices.Delete(member.Grants, at, at+1)
	a.touch(member)
}

// encodePositions also refuses a request that breaks a rule.
func encodePositions(req *leatv1.CommitPositionsRequest) (positions [][]byte, err error) {
	if req.GetSequence() == 0 {
		return nil, wire.Invalid.Errorf("a commit's sequence must be above zero")
	}
	if count := len(req.GetCommits()); count > MaxCommits {
		return nil, wire.TooLarge.Errorf("%d positions are too many: commit up to %d at a time", count, MaxCommits)
	}
	var size uint64
	for _, c := range req.GetCommits() {
		encoded, err := proto.Marshal(c.GetPosition())
		if err != nil || c.GetPosition().GetOffset() < 0 {
			return nil, wire.Invalid.Errorf("the position in %s is not valid: its offset must be zero or more",
				label(req.GetConsumer().GetTopic(), c.GetPartition()))
		}
		positions, size = append(positions, encoded), size+uint64(len(encoded))
	}
	if size > MaxCommitBytes {
		return nil, wire.TooLarge.Errorf("consumer %q cannot store %s of position at once, as the limit is %s: keep its aggregates' totals smaller",
			req.GetConsumer().GetName(), humanize.IBytes(size), humanize.IBytes(MaxCommitBytes))
	}
	return positions, nil
}
