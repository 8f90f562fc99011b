package policy

import (
	"cmp"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/sc/store"
)

// pageBytes is the size after which an answer is cut short.
const pageBytes = 1 << 20

// Positions returns where a consumer goes on in some partitions, or in the first of
// them if that is too much for one answer.
func Positions(view store.View, req *leatv1.DescribePositionsRequest) (positions []*leatv1.StoredPosition, err error) {
	a, err := readAccount(view, req.GetConsumer())
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(a.checkExists(), a.checkPartitions(req.GetPartitions()...)); err != nil {
		return nil, err
	}
	size := 0
	for _, index := range req.GetPartitions() {
		position, _, err := a.position(view, index)
		if err != nil {
			return nil, err
		}
		positions = append(positions, position)
		if size += proto.Size(position); size >= pageBytes {
			break
		}
	}
	return positions, nil
}

// position returns a partition's commit, or else its start, or else its oldest record.
func (a *account) position(view store.View, index int32) (p *leatv1.StoredPosition, stored bool, err error) {
	p = &leatv1.StoredPosition{Partition: index, Position: new(leatv1.Position)}
	if commit, ok := commits.Get(view, commitName(a.key, index)); ok {
		if err := proto.Unmarshal(commit.GetPosition(), p.Position); err != nil {
			return nil, false, wire.Corrupt.Errorf("the position of consumer %q in %s cannot be read: reset it", a.ref.GetName(), label(a.ref.GetTopic(), index))
		}
		p.StoredMs = commit.GetStoredMs()
		return p, true, nil
	}
	start := a.readStarts(view)[index]
	p.Position.Offset, p.Oldest = max(start, 0), start < 0
	if start != noStart {
		p.StoredMs = a.starts.GetStoredMs()
	}
	return p, start != noStart, nil
}

// Consumers returns a page of the consumers of the topics that are visible.
func Consumers(view store.View, req *leatv1.ListConsumersRequest, visible func(topic string) bool) (*leatv1.ListConsumersResponse, error) {
	prefix := ""
	if req.GetTopic() != "" {
		topic, err := topicByName(view, req.GetTopic())
		if err != nil {
			return nil, err
		}
		prefix = topicIDName(topic.GetId())
	}
	resp, size := new(leatv1.ListConsumersResponse), 0
	for _, key := range consumers.Names(view, prefix, -1) {
		topicID, name, _ := strings.Cut(key, "/")
		if key < req.GetPage() || req.GetName() != "" && name != req.GetName() {
			continue
		}
		topicName, exists := topicNames.Get(view, topicID)
		if !exists || !visible(topicName.GetValue()) {
			continue
		}
		if size >= pageBytes {
			resp.NextPage = key
			break
		}
		topic, _ := topics.Get(view, topicName.GetValue())
		status, err := statusOf(view, &leatv1.ConsumerRef{Name: name, Topic: topic.GetName(), TopicId: topic.GetId()})
		if err != nil {
			return nil, err
		}
		resp.Consumers, size = append(resp.Consumers, status), size+proto.Size(status)
	}
	return resp, nil
}

func statusOf(view store.View, ref *leatv1.ConsumerRef) (*leatv1.ConsumerStatus, error) {
	a, err := readAccount(view, ref)
	if err != nil {
		return nil, err
	}
	status, holders := &leatv1.ConsumerStatus{Consumer: ref, Group: a.GetGroup()}, map[int32]string{}
	for _, member := range a.GetMembers() {
		status.Members = append(status.Members, member.GetLabel())
		for _, grant := range member.GetGrants() {
			holders[grant.GetPartition()] = member.GetLabel()
		}
	}
	for index := range a.partitions {
		p, stored, err := a.position(view, index)
		if err != nil {
			return nil, err
		}
		if stored || a.GetWhole() && index >= a.GetFirstPartitions() {
			p.Position.Accumulators, p.Member = nil, holders[index]
			status.Positions = append(status.Positions, p)
		}
	}
	return status, nil
}
