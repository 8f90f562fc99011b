package client

import (
	"context"
	"crypto/rand"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

// commitLabel is that of a member that joins only to commit.
const commitLabel = "a commit"

// CommitCheckpoint stores the positions of a checkpoint, and never moves one back. It is safe to
// repeat. ErrConsumerFenced means that a partition has passed to another reader; the
// other partitions' positions are stored.
//
// If the checkpoint's MemberId is cleared, it can be committed once its consumer is closed, for as
// long as nobody else reads under that name or moves its positions.
func (c *Client) CommitCheckpoint(ctx context.Context, cp *Checkpoint) error {
	commit := c.commitMarks
	if cp.GetMemberId() == "" && len(cp.GetMarks()) > 0 {
		commit = c.commitOrphan
	}
	refused, err := commit(ctx, cp)
	if err != nil {
		return err
	}
	stored, err := c.storedPositions(ctx, cp.GetConsumer(), markedPartitions(refused))
	if err != nil {
		return err
	}
	for _, mark := range refused { // of which some may have been stored before they moved
		if stored[int(mark.GetPartition())].GetPosition().GetOffset() < mark.GetPosition().GetOffset() {
			return wire.ConsumerFenced.Errorf("this reader of %q has lost partition %d, whose uncommitted records will be delivered again",
				cp.GetConsumer().GetName(), mark.GetPartition())
		}
	}
	return nil
}

func markedPartitions(marks []*leatv1.Mark) []int {
	return convert(marks, func(m *leatv1.Mark) int { return int(m.GetPartition()) })
}

// commitMarks commits as the checkpoint's member.
func (c *Client) commitMarks(ctx context.Context, cp *Checkpoint) (refused []*leatv1.Mark, err error) {
	for rest := cp.GetMarks(); len(rest) > 0; {
		request := &leatv1.CommitPositionsRequest{Consumer: cp.GetConsumer(), MemberId: cp.GetMemberId(), Sequence: cp.GetSequence()}
		size := 0
		for _, mark := range rest[:min(len(rest), maxCommits)] {
			if size += proto.Size(mark); size > maxCommitBytes && len(request.GetCommits()) > 0 {
				break
			}
			request.Commits = append(request.Commits, &leatv1.PositionCommit{Partition: mark.GetPartition(), Generation: mark.GetGeneration(), Position: mark.GetPosition()})
		}
		response, err := command(ctx, c, leatv1.AdminClient.CommitPositions, request)
		if err != nil {
			return nil, err
		}
		for _, mark := range rest[:len(request.GetCommits())] {
			if slices.Contains(response.GetLost(), mark.GetPartition()) {
				refused = append(refused, mark)
			}
		}
		rest = rest[len(request.GetCommits()):]
	}
	return refused, nil
}

// commitOrphan commits as a new member, which takes over from nobody, the marks whose
// stored positions have not been moved back since their reader began.
func (c *Client) commitOrphan(ctx context.Context, cp *Checkpoint) (refused []*leatv1.Mark, err error) {
	partitions := markedPartitions(cp.GetMarks())
	adopted := &Checkpoint{Consumer: cp.GetConsumer(), MemberId: rand.Text(), Sequence: 1}
	defer c.leaveConsumer(c.life, cp.GetConsumer(), adopted.GetMemberId())
	joined, err := query(ctx, c, leatv1.AdminClient.JoinConsumer, &leatv1.JoinConsumerRequest{
		Consumer: cp.GetConsumer(), MemberId: adopted.GetMemberId(), Label: commitLabel, Again: true,
		Partitions: convert(cp.GetMarks(), (*leatv1.Mark).GetPartition),
	})
	if err != nil {
		return nil, err
	}
	stored, err := c.storedPositions(ctx, cp.GetConsumer(), partitions)
	if err != nil {
		return nil, err
	}
	generations := map[int32]uint64{}
	for _, grant := range joined.GetShare().GetGrants() {
		generations[grant.GetPartition()] = grant.GetGeneration()
	}
	for _, mark := range cp.GetMarks() {
		if at := stored[int(mark.GetPartition())].GetPosition().GetOffset(); at >= mark.GetOrigin() && at < mark.GetPosition().GetOffset() {
			adopted.Marks = append(adopted.Marks, &leatv1.Mark{Partition: mark.GetPartition(), Position: mark.GetPosition(), Generation: generations[mark.GetPartition()]})
		} else {
			refused = append(refused, mark)
		}
	}
	lost, err := c.commitMarks(ctx, adopted)
	return append(refused, lost...), err
}
