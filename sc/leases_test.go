package sc_test

import (
	"testing"
	"testing/synctest"
	"time"

	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

const (
	moment = 300 * time.Millisecond
	lease  = 4 * time.Second
)

// inBubble runs a test on a fake clock, with three nodes and a topic that each leads a part of.
func inBubble(t *testing.T, test func(*testing.T, *cluster)) {
	synctest.Test(t, func(t *testing.T) {
		c := start(t, config(t), 3)
		c.createTopic("t", 3)
		c.after(moment)
		test(t, c)
	})
}

func (c *cluster) after(d time.Duration) *cluster {
	time.Sleep(d)
	synctest.Wait()
	return c
}

func (c *cluster) wantOnline(want ...bool) {
	c.t.Helper()
	resp, err := c.Admin().ListNodes(c.ctx, &leatv1.ListNodesRequest{})
	must(c.t, err)
	var online []bool
	for _, status := range resp.GetNodes() {
		online = append(online, status.GetOnline())
	}
	equal(c.t, online, want)
}

func (c *cluster) leads(id int32) (partitions int) {
	for _, p := range c.describe("t").GetPartitions() {
		if p.GetLeader() == id {
			partitions++
		}
	}
	return partitions
}

func TestARefusedConnectionEndsALeaseAtOnce(t *testing.T) {
	inBubble(t, func(t *testing.T, c *cluster) {
		c.machines.kill(2)
		c.after(moment).wantOnline(true, false, true)
		equal(t, c.leads(2), 0)
		equal(t, c.leads(0), 0)
	})
}

func TestASilentNodeIsOfflineFromTheEndOfItsLeaseUntilItAnswers(t *testing.T) {
	inBubble(t, func(_ *testing.T, c *cluster) {
		c.machines.cutOff(2)
		c.after(lease-time.Second).wantOnline(true, true, true)
		c.after(2*time.Second).wantOnline(true, false, true)
		c.restart()
		c.after(moment).wantOnline(true, false, true)
		c.machines.run(newNode(2, 1))
		c.after(2*moment).wantOnline(true, true, true)
	})
}

func TestAnotherNodeAtTheAddressKeepsNoLease(t *testing.T) {
	inBubble(t, func(_ *testing.T, c *cluster) {
		wiped, restarted := newNode(2, 1), newNode(3, 2)
		wiped.FolderId, restarted.StartId = "new", "next"
		c.machines.run(wiped)
		c.machines.run(restarted)
		c.after(moment).wantOnline(true, false, true)
		c.after(lease+moment).wantOnline(true, false, false)
	})
}

func TestANewLeaderGivesEveryNodeAWholeLease(t *testing.T) { // C4
	inBubble(t, func(_ *testing.T, c *cluster) {
		c.machines.cutOff(2)
		c.after(lease - time.Second).restart()
		c.after(lease-moment).wantOnline(true, true, true)
		c.after(time.Second).wantOnline(true, false, true)
	})
}

func TestLeadershipReturnsToANodeThatHasStayedOnline(t *testing.T) {
	inBubble(t, func(t *testing.T, c *cluster) {
		c.machines.kill(2)
		c.after(time.Second).machines.run(newNode(2, 2))
		must(t, c.register(2, 2))
		for _, p := range c.after(time.Second).describe("t").GetPartitions() {
			_, err := c.Peer().ChangePartitions(c.ctx, &leatv1.ChangePartitionsRequest{
				NodeId: p.GetLeader(), Incarnation: 1, Changes: []*leatv1.PartitionChange{{
					TopicId: p.GetTopicId(), Partition: p.GetIndex(), Version: p.GetVersion(),
					Kind: leatv1.ChangeKind_CHANGE_KIND_ADMIT, NodeId: 2, Incarnation: 2,
				}},
			})
			must(t, err)
		}
		equal(t, c.after(4*time.Second).leads(2), 0)
		equal(t, c.after(5*time.Second).leads(2), 1)
	})
}

func TestLeaveAnswersOnceAllIsHandedOver(t *testing.T) {
	inBubble(t, func(t *testing.T, c *cluster) {
		left, err := c.Peer().Leave(c.ctx, &leatv1.LeaveRequest{NodeId: 2, Incarnation: 1})
		must(t, err)
		equal(t, c.leads(2), 0)
		equal(t, c.after(lease).describe("t").GetRevision(), left.GetRevision())
		c.wantOnline(true, false, true) // though it still answers
	})
}

func TestAnIdleWatchRepeatsItsRevisionEachSecond(t *testing.T) {
	inBubble(t, func(t *testing.T, c *cluster) {
		w := c.watch(2)
		revision, since := (<-w.updates).GetRevision(), time.Now()
		equal(t, <-w.updates, &assignments{Revision: revision})
		equal(t, time.Since(since), time.Second)
	})
}

func TestAPollWaitsForItsOwnTopicOrASecond(t *testing.T) {
	inBubble(t, func(t *testing.T, c *cluster) {
		poll, since := &leatv1.DescribeTopicRequest{Name: "t", AfterRevision: c.describe("t").GetRevision()}, time.Now()
		c.createTopic("other", 1)
		resp, err := c.Admin().DescribeTopic(c.ctx, poll)
		must(t, err)
		equal(t, resp, &leatv1.DescribeTopicResponse{Unchanged: true})
		equal(t, time.Since(since), time.Second)

		time.AfterFunc(moment, func() { c.machines.kill(2) })
		resp, err = c.Admin().DescribeTopic(c.ctx, poll)
		must(t, err)
		equal(t, resp.GetRevision() > poll.GetAfterRevision(), true)
	})
}
