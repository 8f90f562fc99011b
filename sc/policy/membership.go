package policy

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	scv1 "github.com/leatstream/leat/sc/proto/leat/sc/v1"
)

// With these limits a consumer of the largest topic fits in a raft entry.
const (
	// MaxConsumers bounds the consumers of one topic, and MaxMembers the members of one.
	MaxConsumers = 10_000
	MaxMembers   = 1000

	maxMemberIDBytes = 64
	maxLabelBytes    = 128
	maxFormerMembers = 16
)

// Join adds a member, and stores its starts. A repeat changes nothing.
func (l *Ledger) Join(req *leatv1.JoinConsumerRequest) error {
	a, err := l.open(req.GetConsumer())
	if err != nil {
		return err
	}
	if err := cmp.Or(a.checkJoin(req), checkAssignment(l.txn, req)); err != nil {
		return err
	}
	id := req.GetMemberId()
	if find(a.GetMembers(), id) != nil || find(a.GetFormer(), id) != nil {
		return nil
	}
	joiner := &scv1.Member{Id: id, Label: req.GetLabel(), Wanted: slices.Compact(slices.Sorted(slices.Values(req.GetPartitions())))}
	rivals, err := a.admit(joiner, req)
	if err == nil && a.Consumer == nil {
		err = l.create(a, req.GetPartitionCount())
	}
	if err != nil {
		return err
	}
	for _, rival := range rivals {
		a.remove(rival, &joiner.Label)
	}
	a.Group, a.Whole, a.Members = req.GetGroup(), len(joiner.Wanted) == 0, append(a.Members, joiner)
	a.touch(joiner)
	a.storeStarts(l.txn, joiner, req)
	return nil
}

func (a *account) checkJoin(req *leatv1.JoinConsumerRequest) error {
	switch id, label := req.GetMemberId(), req.GetLabel(); {
	case id == "" || len(id) > maxMemberIDBytes:
		return wire.Invalid.Errorf("a member's ID must have 1 to %d bytes", maxMemberIDBytes)
	case len(label) > maxLabelBytes || strings.ContainsFunc(label, unicode.IsControl):
		return wire.Invalid.Errorf("a member's label must have up to %d bytes, and no control characters", maxLabelBytes)
	case req.GetGroup() && len(req.GetPartitions()) > 0:
		return wire.Invalid.Errorf("a member of a group cannot choose its partitions: use a named consumer for that")
	case req.GetPartitionCount() < 0 || req.GetPartitionCount() > a.partitions:
		return wire.Invalid.Errorf("topic %q has never had %d partitions", a.ref.GetTopic(), req.GetPartitionCount())
	}
	return cmp.Or(a.checkPartitions(req.GetPartitions()...), a.checkOffsets(req.GetStarts()))
}

// admit returns the members that a joiner takes over from, or why it may not join.
func (a *account) admit(joiner *scv1.Member, req *leatv1.JoinConsumerRequest) (rivals []*scv1.Member, err error) {
	if len(a.GetMembers()) > 0 && a.GetGroup() != req.GetGroup() {
		return nil, wire.ConsumerActive.Errorf("%s, and a group cannot share its name with a named consumer: use another name, or %s",
			a.activity(), howToStop)
	}
	for _, member := range a.GetMembers() {
		if !req.GetGroup() && overlap(member, joiner) {
			rivals = append(rivals, member)
		}
	}
	switch {
	case len(a.GetMembers())-len(rivals) >= MaxMembers:
		return nil, wire.Invalid.Errorf("consumer %q has %d members, which is the most that one may have", a.ref.GetName(), MaxMembers)
	case !req.GetAgain():
		return rivals, nil
	case len(rivals) > 0:
		return nil, a.fenced(rivals[0].GetLabel())
	default:
		return nil, a.checkExists()
	}
}

func overlap(a, b *scv1.Member) bool {
	return len(a.Wanted) == 0 || len(b.Wanted) == 0 || slices.ContainsFunc(a.Wanted, func(index int32) bool {
		_, both := slices.BinarySearch(b.Wanted, index)
		return both
	})
}

func (l *Ledger) create(a *account, partitionsSeen int32) error {
	topicID := a.ref.GetTopicId()
	if _, counted := l.counts[topicID]; !counted {
		l.counts[topicID] = len(consumers.Names(l.txn, topicIDName(topicID), MaxConsumers))
	}
	if l.counts[topicID] >= MaxConsumers {
		return wire.Invalid.Errorf("topic %q has %d consumers, which is the most that one may have: delete some with `leat consumer delete`",
			a.ref.GetTopic(), MaxConsumers)
	}
	l.counts[topicID]++
	a.Consumer = &scv1.Consumer{Name: a.ref.GetName(), TopicId: topicID, FirstPartitions: cmp.Or(partitionsSeen, a.partitions)}
	return nil
}

// Leave removes a member that has stopped or gone silent, if it is there.
func (l *Ledger) Leave(ref *leatv1.ConsumerRef, memberID string) error {
	a, err := l.open(ref)
	if err != nil {
		return err
	}
	if member := find(a.GetMembers(), memberID); member != nil {
		a.remove(member, nil)
	}
	return nil
}

// Reassign shares out the partitions that a consumer's topic has gained.
func (l *Ledger) Reassign(ref *leatv1.ConsumerRef) error {
	a, err := l.open(ref)
	if err == nil && len(a.GetMembers()) > 0 {
		a.membersChanged = true
	}
	return err
}

// remove remembers the member for a while, so that it can be told who took over, and so
// that a late copy of its join does not bring it back.
func (a *account) remove(member *scv1.Member, successor *string) {
	a.Members = slices.DeleteFunc(a.Members, func(m *scv1.Member) bool { return m == member })
	a.Former = append(a.Former, &scv1.Member{Id: member.GetId(), Successor: successor})
	a.Former = a.Former[max(0, len(a.Former)-maxFormerMembers):]
	a.membersChanged = true
}

// member returns nil for one that has left or expired, and an error if it was taken over from.
func (a *account) member(id string) (*scv1.Member, error) {
	if former := find(a.GetFormer(), id); former != nil && former.Successor != nil {
		return nil, a.fenced(former.GetSuccessor())
	}
	return find(a.GetMembers(), id), nil
}

func find(members []*scv1.Member, id string) *scv1.Member {
	if i := slices.IndexFunc(members, func(m *scv1.Member) bool { return m.GetId() == id }); i >= 0 {
		return members[i]
	}
	return nil
}

func (a *account) fenced(successor string) error {
	return wire.ConsumerFenced.Errorf("%s has taken over as consumer %q of topic %q: give each process a name of its own, or use a group",
		cmp.Or(successor, "another process"), a.ref.GetName(), a.ref.GetTopic())
}
