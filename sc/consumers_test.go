package sc_test

import (
	"crypto/rand"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/raft"
	"golang.org/x/sync/errgroup"

	"github.com/leatstream/leat/internal/auth"
	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/sc/policy"
	"github.com/leatstream/leat/sc/store"
)

// withConsumers runs a test on a fake clock, with a log in memory and a topic "t".
func withConsumers(t *testing.T, partitions int32, test func(*testing.T, *cluster)) {
	synctest.Test(t, func(t *testing.T) {
		cfg, log := config(t), raft.NewInmemStore()
		cfg.Stores = &store.Stores{Log: log, Stable: log, Snapshots: raft.NewInmemSnapshotStore()}
		c := start(t, cfg, 1)
		c.createTopic("t", partitions)
		test(t, c)
	})
}

func (c *cluster) logged() uint64 {
	last, err := c.cfg.Stores.Log.LastIndex()
	must(c.t, err)
	return last
}

// pair returns two members that have shared four partitions.
func (c *cluster) pair() (a, b *member) {
	a, b = c.join("a"), c.join("b")
	synctest.Wait()
	a.reach(1)
	synctest.Wait()
	a.wantPartitions(0, 1)
	b.wantPartitions(2, 3)
	return a, b
}

func TestACleanJoinOrLeaveWaitsForNoTimer(t *testing.T) { // G4
	withConsumers(t, 4, func(t *testing.T, c *cluster) {
		began := time.Now()
		a, b := c.pair()
		equal(t, b.position(3).GetOffset(), 1)
		_, err := c.Admin().LeaveConsumer(c.ctx, &leatv1.LeaveConsumerRequest{Consumer: a.ref, MemberId: a.id})
		must(t, err)
		synctest.Wait()
		b.wantPartitions(0, 1, 2, 3)
		equal(t, time.Since(began), 0)
	})
}

func TestASilentMemberLosesItsPartitions(t *testing.T) { // G1, G4
	withConsumers(t, 4, func(t *testing.T, c *cluster) {
		a, b := c.pair()
		must(t, a.kill())
		logged := c.logged()
		c.after(policy.MemberTimeout - moment)
		b.wantPartitions(2, 3)
		equal(t, c.logged(), logged) // heartbeats are not in it
		c.after(2 * moment)
		b.wantPartitions(0, 1, 2, 3)

		b.reach(9)
		equal(t, a.reach(5), []int32{0, 1})
		equal(t, b.position(0).GetOffset(), 9)
		a.live().after(moment)
		equal(t, a.latest(), &leatv1.Share{Expired: true})
	})
}

func TestAPartitionThatIsNotReleasedIsTaken(t *testing.T) { // G4
	withConsumers(t, 2, func(_ *testing.T, c *cluster) {
		a, b := c.join("a"), c.join("b")
		c.after(time.Minute - moment)
		b.wantPartitions()
		c.after(2 * moment)
		a.wantPartitions(0)
		b.wantPartitions(1)
	})
}

func TestANewLeaderGivesMembersAWholeTimeout(t *testing.T) { // C4
	withConsumers(t, 4, func(t *testing.T, c *cluster) {
		a, b := c.pair()
		must(t, a.kill())
		share := b.latest()
		c.after(policy.MemberTimeout - moment)
		must(t, c.Close())
		must(t, b.kill())
		c.after(time.Minute).open()
		b.live().after(policy.MemberTimeout - moment)
		equal(t, b.latest(), share)
		equal(t, b.reach(2), nil)
		c.after(2 * moment)
		b.wantPartitions(0, 1, 2, 3)
	})
}

func TestMembersFollowTheirTopic(t *testing.T) { // C3
	withConsumers(t, 4, func(t *testing.T, c *cluster) {
		a, b := c.pair()
		_, err := c.Admin().AddPartitions(c.ctx, &leatv1.AddPartitionsRequest{Name: "t", Count: 2})
		must(t, err)
		c.after(moment)
		a.wantPartitions(0, 1, 5)
		b.wantPartitions(2, 3, 4)

		c.deleteTopic("t")
		c.createTopic("t", 1)
		c.after(moment)
		wantReason(t, a.kill(), wire.TopicNotFound)
		equal(t, c.join("a").position(0).GetOffset(), 0)
	})
}

func TestAnOlderProcessIsToldAtOnce(t *testing.T) { // G1
	withConsumers(t, 2, func(t *testing.T, c *cluster) {
		older, err := c.tryJoin(c.consumer("c"), "older", false)
		must(t, err)
		older.live()
		newer, err := c.tryJoin(c.consumer("c"), "newer", false)
		must(t, err)
		newer.wantPartitions(0, 1)
		synctest.Wait()
		wantReason(t, older.kill(), wire.ConsumerFenced)
	})
}

func TestAThousandCommittersCostFewEntries(t *testing.T) {
	const committers, seconds = 1000, 2
	withConsumers(t, 1, func(t *testing.T, c *cluster) {
		topic, members := c.describe("t"), make([]*member, committers)
		var callers errgroup.Group
		for i := range members {
			ref := &leatv1.ConsumerRef{Name: fmt.Sprint("c", i), Topic: "t", TopicId: topic.GetTopic().GetId()}
			callers.Go(func() (err error) {
				members[i], err = c.tryJoin(ref, "m", false)
				return err
			})
		}
		must(t, callers.Wait())
		logged := c.logged()
		for i, m := range members {
			callers.Go(func() (err error) {
				time.Sleep(time.Duration(i) * time.Second / committers)
				for second := range int64(seconds) {
					next := time.After(time.Second)
					if _, err = m.commit(&leatv1.Position{Offset: second + 1}); err != nil {
						return err
					}
					<-next
				}
				return nil
			})
		}
		must(t, callers.Wait())
		if entries := c.logged() - logged; entries > 6*seconds {
			t.Errorf("the commits took %d entries", entries)
		}
		equal(t, c.describe("t").GetRevision(), topic.GetRevision()) // so no watch has woken
		list, err := c.Admin().ListConsumers(c.ctx, &leatv1.ListConsumersRequest{})
		must(t, err)
		equal(t, len(list.GetConsumers()), committers)
		for _, status := range list.GetConsumers() {
			if got := status.GetPositions()[0].GetPosition().GetOffset(); got != seconds {
				t.Fatalf("%v is at %d", status.GetConsumer(), got)
			}
		}
	})
}

func TestTheLargestPositionsAreStoredTogether(t *testing.T) {
	withConsumers(t, 1, func(t *testing.T, c *cluster) {
		position := &leatv1.Position{Offset: 1, Accumulators: [][]byte{make([]byte, policy.MaxCommitBytes-16)}}
		rand.Read(position.Accumulators[0])
		var members []*member
		for i := range 3 {
			m, err := c.tryJoin(c.consumer(fmt.Sprint("c", i)), "m", false)
			must(t, err)
			members = append(members, m)
		}
		var callers errgroup.Group
		for _, m := range members {
			callers.Go(func() error {
				_, err := m.commit(position)
				return err
			})
		}
		must(t, callers.Wait())
		for _, m := range members {
			equal(t, string(m.position(0).GetAccumulators()[0]), string(position.Accumulators[0]))
		}
	})
}

func TestConsumersAreListedToReadersOfTheirTopic(t *testing.T) {
	withConsumers(t, 1, func(t *testing.T, c *cluster) {
		m := c.join("a")
		_, err := m.commit(&leatv1.Position{Offset: 3, Accumulators: [][]byte{[]byte("total")}})
		must(t, err)
		list := func(caller auth.Principal) []*leatv1.ConsumerStatus {
			resp, err := c.Admin().ListConsumers(auth.WithPrincipal(c.ctx, caller), &leatv1.ListConsumersRequest{})
			must(t, err)
			return resp.GetConsumers()
		}
		equal(t, list(auth.Principal{Write: []string{"t"}}), nil)
		equal(t, list(auth.Principal{Read: []string{"t"}}), []*leatv1.ConsumerStatus{{
			Consumer: m.ref, Group: true, Members: []string{"a"},
			Positions: []*leatv1.StoredPosition{{Position: &leatv1.Position{Offset: 3}, StoredMs: time.Now().UnixMilli(), Member: "a"}},
		}})
	})
}
