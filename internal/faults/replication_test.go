package faults

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/nodetest"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/storage/simdisk"
)

func (r *trial) awaitOtherLeader(than int) {
	r.t.Helper()
	r.awaitPartition(0, "another node leads", func(p *leatv1.Partition) bool {
		if len(p.GetInSync()) < 2 {
			r.t.Errorf("the in-sync set is below its minimum: {%v}", p)
		}
		return p.GetLeader() != 0 && p.GetLeader() != int32(than)
	})
}

// The zombie hears from its followers and its clients, but not that it is deposed.
func TestR3ZombieLeaderCommitsNothing(t *testing.T) {
	r, c := scenario(t, nodetest.Apart(3, 1), 1)
	zombie, _ := r.roles(0)
	direct := r.stubbornTo(zombie)
	c.Split(zombie, controller)
	r.awaitOtherLeader(zombie)
	r.awaitProgress()

	_, answer := direct.offer(0)
	r.awaitProgress()
	c.Heal()
	if answer() == nil {
		t.Error("the old leader acknowledged a record")
	}
	r.finish()
}

func TestR4LeaderCutFromItsFollowers(t *testing.T) {
	t.Parallel()
	for name, alsoCut := range map[string][]int{"with its controller": nil, "without": {controller}} {
		t.Run(name, func(t *testing.T) {
			r, c := scenario(t, nodetest.Apart(3, 1), 1)
			leader, followers := r.roles(0)
			direct := r.stubbornTo(leader)
			for _, id := range append(followers, alsoCut...) {
				c.Split(leader, id)
			}
			_, answer := direct.offer(0)
			r.awaitOtherLeader(leader)
			r.awaitProgress()
			c.Kill(leader)
			if answer() == nil {
				t.Error("the leader acknowledged a record that it alone had")
			}
			c.Heal()
			c.Start(leader)
			r.finish()
		})
	}
}

func TestR8EndOffsetNeverGoesBack(t *testing.T) {
	r, c := scenario(t, together(3), 1)
	for _, idle := range []bool{false, false, true, true} {
		r.awaitHealthy()
		if idle {
			r.traffic.pauseWriting()
		}
		leader, _ := r.roles(0)
		r.askEnds(r.Ctx)
		c.Kill(leader)
		r.Until("the new leader gives its end offset", func() bool { return r.askEnds(r.Ctx) })
		c.Start(leader)
	}
	r.finish()
}

func TestR10StuckDisk(t *testing.T) {
	t.Parallel()
	for _, role := range []string{"leader", "follower"} {
		t.Run(role, func(t *testing.T) {
			r, c := scenario(t, together(3), 1)
			stuck, followers := r.roles(0)
			if role == "follower" {
				stuck = followers[0]
			}
			_, release := c.HoldSyncs(stuck)
			r.awaitPartition(0, "the stuck replica is out", func(p *leatv1.Partition) bool { return !inSync(p, stuck) })
			r.awaitProgress()
			release()
			r.finish()
		})
	}
}

func TestR11RestartedLeaderHasANewEpoch(t *testing.T) {
	r, c := scenario(t, nodetest.Apart(3, 1), 1)
	leader, followers := r.roles(0)
	direct, before := r.stubbornTo(leader), r.describe().GetPartitions()[0]
	r.traffic.pauseWriting()
	c.Stop(controller) // so that nobody sees the leader go

	c.HoldSyncs(leader)
	value, answer := direct.offer(16 << 10) // of so many sectors that some will be lost
	r.Until("a follower has the record", func() bool {
		batches, _ := r.replica(followers[0], 0).Batches() // the last may be half written
		return slices.ContainsFunc(batches, func(b nodetest.Stored) bool { return bytes.Contains(b.Batch, value) })
	})
	c.PowerCut(leader)
	if answer() == nil {
		t.Error("the leader acknowledged a record that it had not synced")
	}

	c.Start(leader, controller)
	r.traffic.resumeWriting()
	r.awaitProgress()
	if after := r.describe().GetPartitions()[0]; after.GetLeaderEpoch() <= before.GetLeaderEpoch() {
		t.Errorf("the partition went from {%v} to {%v}", before, after)
	}
	r.finish()
}

// A write that the leader has taken may yet be committed. One that it refuses never is.
func TestBelowMinInSyncWritesAreUnknownOrRefused(t *testing.T) {
	r, c := scenario(t, nodetest.Apart(3, 1), 1)
	leader, followers := r.roles(0)
	direct := r.stubbornTo(leader)
	writeImpatiently := func() error {
		producer, err := r.connect(client.Timeout(3*time.Second)).Producer(r.Ctx, topic)
		r.Must(err)
		record := r.logs[0].Producer().Next(0)
		receipt, err := producer.Submit(r.Ctx, client.Record{Value: record.Value()})
		r.Must(err)
		offset, err := receipt.Wait(r.Ctx)
		return tell(record, offset, err)
	}
	r.traffic.pauseWriting()
	c.Stop(followers[0])
	c.HoldSyncs(followers[1])
	nodetest.WantError(t, writeImpatiently(), client.ErrOutcomeUnknown)

	c.Kill(followers[1])
	r.Until("the leader knows that it is alone", func() bool {
		_, answer := direct.offer(0)
		return !errors.Is(answer(), client.ErrOutcomeUnknown)
	})
	err := writeImpatiently()
	nodetest.WantError(t, err, client.ErrUnavailable, "until 2 replicas are in sync")
	if errors.Is(err, client.ErrOutcomeUnknown) {
		t.Errorf("a write that was refused failed with %v", err)
	}
	c.Start(followers...)
	r.finish()
}

func TestFarBehindReplicaCatchesUpWhileWritesGoOn(t *testing.T) { testCatchingUp(t, 2<<20) }

func testCatchingUp(t *testing.T, lagBytes int) {
	r, c := scenario(t, together(3), 1)
	_, followers := r.roles(0)
	behind := followers[0]
	c.Stop(behind)

	producer, err := r.connect().Producer(r.Ctx, topic)
	r.Must(err)
	source := r.logs[0].Producer()
	for range lagBytes / largeBytes {
		r.Must(producer.Send(r.Ctx, client.Record{Value: source.Next(largeBytes).Value()}))
	}
	r.Must(producer.Close(r.Ctx))

	// It is stalled at its first new segment, and that must hold up no write.
	var stalled atomic.Bool
	released, release := context.WithCancel(r.Ctx)
	defer release()
	had, err := r.replica(behind, 0).Batches()
	r.Must(err)
	c.Disk(behind).SetFault(func(op simdisk.Op) error {
		var base int64
		if _, err := fmt.Sscanf(filepath.Base(op.Path), "%d.log", &base); err == nil && base >= had[len(had)-1].NextOffset() {
			stalled.Store(true)
			<-released.Done()
		}
		return nil
	})
	c.Start(behind)
	r.Until("the replica has begun to catch up", stalled.Load)
	r.awaitProgress()
	if p := r.describe().GetPartitions()[0]; inSync(p, behind) {
		t.Errorf("node %d is behind, and the partition is {%v}", behind, p)
	}
	release()
	r.finish()
}
