package faults

import (
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/nodetest"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

// lease is how long the controllers bear with a silent node.
const lease = 4 * time.Second

// keepsGoing demands progress, again and again, for so long.
func (r *trial) keepsGoing(d time.Duration) {
	r.t.Helper()
	for start := time.Now(); time.Since(start) < d; {
		r.awaitProgress()
	}
}

// wantUnchanged fails unless the partitions are as they were. Any change, even one
// that was undone, raises a partition's version.
func (r *trial) wantUnchanged(before *leatv1.DescribeTopicResponse) {
	r.t.Helper()
	for i, now := range r.describe().GetPartitions() {
		if was := before.GetPartitions()[i]; !proto.Equal(was, now) {
			r.t.Errorf("a partition went from {%v} to {%v}", was, now)
		}
	}
}

// giveLead has a node lead partition 0 of a cluster of three.
func (r *trial) giveLead(id int) {
	r.t.Helper()
	r.Must(r.admin.MovePartition(r.Ctx, topic, 0, id, id%3+1, (id+1)%3+1))
	r.awaitPartition(0, "its first replica leads", func(p *leatv1.Partition) bool { return p.GetLeader() == int32(id) })
}

func TestC3TopicIsCreatedAgainWhileANodeIsDown(t *testing.T) {
	old, c := scenario(t, together(3), 3)
	old.traffic.stop()
	const absent = 3 // which no client is told of
	c.Kill(absent)
	old.Must(old.admin.DeleteTopic(old.Ctx, topic))

	// The checker would take an old record for one that nobody sent, or for a duplicate.
	r := startTrial(t, old.Guard, c, 2, 3)
	c.Start(absent)
	for partition := range old.logs {
		r.Until("the old records are removed", func() bool {
			batches, err := old.replica(absent, partition).Batches()
			return len(batches) == 0 && err == nil
		})
	}
	r.awaitHealthy()
	r.giveLead(absent)
	r.finish()
}

func TestANodeCanBeReplacedAsSoonAsItIsGone(t *testing.T) {
	t.Parallel()
	c := nodetest.StartCluster(nodetest.NewGuard(t, nodetest.Patience), 1, together(3))
	admin := c.Client().Admin()
	for _, id := range c.IDs() {
		nodetest.WantError(t, admin.ReplaceNode(c.Ctx, id), client.ErrInvalid, "is online")
	}
	c.Isolate(1)
	c.Must(admin.ReplaceNode(c.Ctx, 1))
}

func TestC4TrafficGoesOnWithoutControllers(t *testing.T) {
	r, c := scenario(t, nodetest.Apart(3, 3), 3)
	before, controllers := r.describe(), c.IDs()[controller-1:]
	c.PowerCut(controllers...)
	r.keepsGoing(2 * lease)
	c.Start(controllers...)
	r.keepsGoing(lease + time.Second)
	r.wantUnchanged(before)
	r.finish()
}

// The deaf leader can ask to drop the follower that it no longer hears, but never
// learns that it may. Its own pulses still arrive.
func TestLeaderThatCannotHearTheControllerIsReplaced(t *testing.T) {
	r, c := scenario(t, nodetest.Apart(3, 1), 1)
	deaf, followers := r.roles(0)
	c.Block(controller, deaf)
	c.Block(followers[0], deaf)
	r.awaitProgress()
	c.Heal()
	r.finish()
}

func TestLeadershipReturnsToBalance(t *testing.T) {
	r, c := scenario(t, together(3), 3)
	leader, _ := r.roles(0)
	c.Kill(leader)
	r.awaitOtherLeader(leader)
	r.awaitProgress()
	c.Start(leader)

	leaders := map[int32]bool{}
	for partition := range r.logs {
		p := r.awaitPartition(partition, "its first replica leads", func(p *leatv1.Partition) bool { return p.GetLeader() == p.GetReplicas()[0] })
		leaders[p.GetLeader()] = true
	}
	if len(leaders) != 3 {
		t.Errorf("three partitions are led by the nodes %v", leaders)
	}
	r.finish()
}
