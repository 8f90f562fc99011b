package faults

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/leatstream/leat/internal/batch"
	"github.com/leatstream/leat/internal/nodetest"
)

// committed returns a replica's batches that a consumer has read, which is at least one.
func (r *trial) committed(id, partition int) []nodetest.Stored {
	r.t.Helper()
	end := r.traffic.progress.readEnd(partition)
	batches, err := r.replica(id, partition).Batches() // the last may be half written
	batches = slices.DeleteFunc(batches, func(b nodetest.Stored) bool { return b.NextOffset() > end })
	if len(batches) == 0 || batches[len(batches)-1].NextOffset() < end {
		r.t.Fatalf("node %d lacks records of partition %d below offset %d: %v", id, partition, end, err)
	}
	return batches
}

// flip damages one of a batch's bytes, and returns a test of whether it is as before.
func (r *trial) flip(id, partition int, b nodetest.Stored, index int) (mended func() bool) {
	r.t.Helper()
	r.t.Logf("flipping a bit in byte %d of the batch at offset %d of partition %d on node %d", index, b.BaseOffset(), partition, id)
	r.Must(r.replica(id, partition).Flip(b, index))
	return func() bool { return r.holds(id, partition, b.Batch) }
}

func (r *trial) holds(id, partition int, b batch.Batch) bool {
	batches, _ := r.replica(id, partition).Batches() // those before any damage
	return slices.ContainsFunc(batches, func(s nodetest.Stored) bool { return bytes.Equal(s.Batch, b) })
}

// scrub has a node verify all that it holds, which it does weekly and after a start.
// Until then, nothing reads a follower's copy.
func (r *trial) scrub(id int) {
	r.t.Helper()
	r.nodes.Stop(id)
	r.nodes.Start(id)
}

// Where fields lie in a batch. Only the last is under its checksum.
const (
	inBaseOffset  = 7
	inLength      = 11
	inLeaderEpoch = 15
	inRecords     = batch.HeaderSize + 2
)

func TestS2DamageHealsUnseen(t *testing.T) {
	t.Parallel()
	for name, victims := range map[string][]int{"leader": {0}, "follower": {1}, "all three": {0, 1, 2}} {
		t.Run(name, func(t *testing.T) {
			r, _ := scenario(t, together(3), 1)
			r.Until("there are batches to damage", func() bool { return len(r.committed(1, 0)) >= 12 })
			leader, followers := r.roles(0)
			replicas := append([]int{leader}, followers...)
			var repairs []func() bool
			for i, victim := range victims {
				batches := r.committed(replicas[victim], 0)
				for j, index := range []int{inBaseOffset, inLength, inLeaderEpoch, inRecords} {
					repairs = append(repairs, r.flip(replicas[victim], 0, batches[3*j+i], index))
				}
			}
			r.reread()
			for _, victim := range victims {
				if victim > 0 {
					r.scrub(replicas[victim])
				}
			}
			for _, mended := range repairs {
				r.Until("the damage is mended", mended)
			}
			r.finish()
		})
	}
}

func TestS3LeaderLosesItsLastBatch(t *testing.T) {
	t.Parallel()
	for name, damage := range map[string]func(nodetest.Replica, nodetest.Stored) error{
		"flipped": func(replica nodetest.Replica, last nodetest.Stored) error { return replica.Flip(last, inRecords) },
		"cut":     nodetest.Replica.CutAt,
	} {
		t.Run(name, func(t *testing.T) {
			r, c := scenario(t, nodetest.Apart(3, 1), 1)
			leader, followers := r.roles(0)
			r.traffic.pauseWriting()
			c.Stop(controller) // so that the leader stays the leader
			for _, id := range append(followers, leader) {
				c.Stop(id)
			}
			batches, err := r.replica(leader, 0).Batches()
			r.Must(err)
			r.Must(damage(r.replica(leader, 0), batches[len(batches)-1]))

			c.Start(controller, leader)
			r.traffic.resumeWriting()
			c.Start(followers...)
			r.finish()
		})
	}
}

func TestS4FailedSync(t *testing.T) {
	r, c := scenario(t, together(3), 3)
	leader, _ := r.roles(0)
	r.Until("a sync has failed", c.FailSync(leader))
	r.awaitProgress()
	c.PowerCut(c.IDs()...)
	c.Start(c.IDs()...)
	r.finish()
}

func TestS7WipedLeaderRefills(t *testing.T) {
	r, c := scenario(t, together(3), 3)
	leader, _ := r.roles(0)
	c.Kill(leader)
	c.Wipe(leader)
	c.Start(leader)
	r.finish()
}

func TestR7LastReplicaStandingComesBackEmpty(t *testing.T) {
	r, c := scenario(t, nodetest.Apart(3, 1), 1)
	survivor, followers := r.roles(0)
	stale, complete := followers[0], followers[1]
	c.Stop(stale)
	r.awaitProgress()
	c.Stop(complete)
	c.Kill(survivor)
	c.Wipe(survivor)

	c.Start(survivor, stale)
	p := r.describe().GetPartitions()[0]
	if p.GetLeader() != 0 || !slices.Equal(p.GetInSync(), []int32{int32(complete)}) {
		t.Errorf("only node %d has every record, and the partition is {%v}", complete, p)
	}
	health, err := r.admin.Health(r.Ctx)
	r.Must(err)
	if !slices.ContainsFunc(health.Problems, func(problem string) bool { return strings.Contains(problem, "no leader") }) {
		t.Errorf("the problems are %q", health.Problems)
	}
	c.Start(complete)
	r.finish()
}
