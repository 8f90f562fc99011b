package policy

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/dustin/go-humanize/english"

	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	scv1 "github.com/leatstream/leat/sc/proto/leat/sc/v1"
	"github.com/leatstream/leat/sc/store"
)

// MemberTimeout is how long a member may be silent.
const MemberTimeout = 6 * time.Second

var howToStop = fmt.Sprintf("stop it first (a process that was killed counts for %d s more)", MemberTimeout/time.Second)

// activity says who is running as a consumer that has members.
func (a *account) activity() string {
	noun, who := "consumer", cmp.Or(a.Members[0].GetLabel(), "a process")
	if a.GetGroup() {
		noun = "group"
	}
	if others := len(a.Members) - 1; others > 0 {
		who += " and " + english.Plural(others, "other", "")
	}
	return fmt.Sprintf("%s %q is reading topic %q (%s)", noun, a.ref.GetName(), a.ref.GetTopic(), who)
}

// assign grants the partitions that nobody holds. One that is held only ever gets revoked
// here, and is granted again once it has been released (G1).
func (a *account) assign() {
	held := make([]bool, a.partitions)
	for _, member := range a.Members {
		for _, grant := range member.Grants {
			held[grant.Partition] = true
		}
	}
	a.SharedPartitions = a.partitions
	isHeld := func(index int32) bool { return held[index] }
	free := slices.DeleteFunc(a.allPartitions(), isHeld)
	if a.Group {
		a.balance(free)
		return
	}
	for _, member := range a.Members {
		if len(member.Wanted) == 0 {
			a.grant(member, free)
		} else {
			a.grant(member, slices.DeleteFunc(slices.Clone(member.Wanted), isHeld))
		}
	}
}

// balance moves a group towards shares that are within one of each other. The larger
// shares go to those that have most, so that as few partitions move as can be.
func (a *account) balance(free []int32) {
	kept := map[*scv1.Member][]*scv1.Grant{}
	for _, member := range a.Members {
		kept[member] = slices.DeleteFunc(slices.Clone(member.Grants), (*scv1.Grant).GetRevoked)
	}
	ranked := slices.SortedStableFunc(slices.Values(a.Members), func(x, y *scv1.Member) int { return len(kept[y]) - len(kept[x]) })
	for rank, member := range slices.Backward(ranked) {
		due := int(a.partitions) / len(ranked)
		if rank < int(a.partitions)%len(ranked) {
			due++
		}
		if lacking := due - len(kept[member]); lacking >= 0 {
			given := free[:min(lacking, len(free))]
			a.grant(member, given)
			free = free[len(given):]
			continue
		}
		for _, grant := range kept[member][due:] {
			grant.Revoked = true
		}
		a.touch(member)
	}
}

func (a *account) grant(member *scv1.Member, indexes []int32) {
	if len(indexes) == 0 {
		return
	}
	a.touch(member)
	for _, index := range indexes {
		member.Grants = append(member.Grants, &scv1.Grant{Partition: index, Generation: member.Generation})
	}
	slices.SortFunc(member.Grants, func(x, y *scv1.Grant) int { return cmp.Compare(x.Partition, y.Partition) })
}

// touch notes that a member's share changes in the generation that is being made.
func (a *account) touch(member *scv1.Member) {
	member.Generation, a.membersChanged = a.Generation+1, true
}

// Shares returns what each member of a consumer holds, by the member's ID, and how many
// partitions have been shared out. A consumer of a deleted topic has no members.
func Shares(r store.Reader, ref *leatv1.ConsumerRef) (shares map[string]*leatv1.Share, partitions int32) {
	a, err := readAccount(r, ref)
	if err != nil {
		return nil, 0
	}
	shares = map[string]*leatv1.Share{}
	for _, member := range a.GetMembers() {
		shares[member.GetId()] = shareOf(member)
	}
	return shares, a.GetSharedPartitions()
}

// Share returns what one member holds, or what became of it.
func Share(r store.Reader, ref *leatv1.ConsumerRef, memberID string) (*leatv1.Share, error) {
	a, err := readAccount(r, ref)
	if err != nil {
		return nil, err
	}
	member, err := a.member(memberID)
	if err != nil {
		return nil, err
	}
	return shareOf(member), nil
}

func shareOf(member *scv1.Member) *leatv1.Share {
	share := &leatv1.Share{Generation: member.GetGeneration(), Expired: member == nil}
	for _, grant := range member.GetGrants() {
		share.Grants = append(share.Grants, &leatv1.Grant{Partition: grant.Partition, Generation: grant.Generation, Revoked: grant.Revoked})
	}
	return share
}

// Running returns the consumers that have members.
func Running(r store.Reader) (running []*leatv1.ConsumerRef) {
	for _, consumer := range consumers.List(r, "") {
		if topic, ok := topicNames.Get(r, topicIDName(consumer.GetTopicId())); ok && len(consumer.GetMembers()) > 0 {
			running = append(running, &leatv1.ConsumerRef{Name: consumer.GetName(), Topic: topic.GetValue(), TopicId: consumer.GetTopicId()})
		}
	}
	return running
}
