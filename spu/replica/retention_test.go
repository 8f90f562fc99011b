package replica_test

import (
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/leatstream/leat/internal/batch"
	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/sc/policy"
	"github.com/leatstream/leat/sc/store"
	"github.com/leatstream/leat/storage"
	"github.com/leatstream/leat/storage/simdisk"
)

func (s *script) wantStart(want int64, ids ...int32) {
	s.Helper()
	for _, id := range ids {
		if got := s.replica(id).Log().Offsets().Start; got != want {
			s.Fatalf("node %d starts at %d, want %d", id, got, want)
		}
	}
}

func (s *script) truncate(id int32, start int64) {
	s.Helper()
	s.must(s.replica(id).Truncate(start))
	s.run()
}

func (s *script) alter(config *leatv1.TopicConfig, fields ...string) {
	s.Helper()
	s.decide(func(txn *store.Txn) error {
		_, err := policy.AlterTopic(txn, &leatv1.AlterTopicRequest{Name: "t", Config: config, Fields: fields})
		return err
	})
	s.run()
}

// wantAt sends a producer's batch of records that bear a time, as a retry.
func (s *script) wantAt(want int64, id int32, producer batch.Producer, stamp time.Time, values ...string) {
	s.Helper()
	var builder batch.Builder
	for i, value := range values {
		builder.Add(&batch.Record{Offset: int64(i), Timestamp: stamp.UnixMilli(), Value: []byte(value)})
	}
	b := builder.Finish()
	b.Seal(producer)
	got, outcome := int64(-1), errWaiting
	s.replica(id).Append(s.Context(), b, nil, time.Second, func(offset int64, err error) { got, outcome = offset, err })
	if s.run(); got != want || outcome != nil {
		s.Fatalf("got offset %d and %v, want %d", got, outcome, want)
	}
}

func TestRecordsExpireOnAnIdleTopicWhateverTimesTheyBear(t *testing.T) {
	s := newScript(t, &leatv1.TopicConfig{RetentionMs: 10_000})
	s.wantAt(0, 1, batch.Producer{ID: 1}, s.now.AddDate(100, 0, 0), "future")
	s.wait(5 * time.Second)
	s.wantAt(1, 1, batch.Producer{ID: 2}, s.now.AddDate(-10, 0, 0), "backfilled")
	s.wait(4 * time.Second)
	s.wantStart(0, 1, 2, 3)
	s.wait(2 * time.Second)
	s.wantStart(1, 1, 2, 3)
	s.wait(5 * time.Second)
	s.wantStart(2, 1, 2, 3)

	// I1, I5 and P3, on logs that are empty.
	for id := range int32(3) {
		s.crash(id + 1)
	}
	for id := range int32(3) {
		s.start(id + 1)
	}
	s.wait(aWhile)
	leader := s.partition().GetLeader()
	s.wantAt(0, leader, batch.Producer{ID: 1}, s.now, "future")
	s.store(leader, "new")
	s.wantLog("new", 1, 2, 3)
}

func TestI5AnEmptiedLogIsLongerThanOneThatHasLostRecords(t *testing.T) {
	s := newScript(t, nil)
	s.store(1, "a", "b")
	s.truncate(1, 2)
	s.crash(1)
	s.nodes[1].disk = simdisk.New(0)
	s.start(1)
	s.wait(aWhile)
	s.store(s.partition().GetLeader(), "c")
	s.wantStart(2, 1, 2, 3)
	s.wantLog("c", 1, 2, 3)
}

func TestAnAlteredTopicTakesEffectAtOnce(t *testing.T) {
	s := newScript(t, nil)
	s.store(1, "a")
	s.wait(time.Minute)
	s.store(1, "b")
	s.alter(&leatv1.TopicConfig{RetentionMs: 3_600_000}, "retention_ms")
	s.wantStart(0, 1, 2, 3)
	s.alter(&leatv1.TopicConfig{RetentionMs: 30_000, SegmentBytes: 1024, MinInSync: 3}, "retention_ms", "segment_bytes", "min_in_sync")
	s.wantStart(1, 1, 2, 3)
	s.store(1, strings.Repeat("c", 1024))
	if _, err := s.nodes[2].disk.Open("logs/0000000000000001-0/00000000000000000002.log"); err != nil {
		t.Errorf("no segment was begun: %v", err)
	}
	s.kill(3)
	s.want(s.produce(1, "d"), wire.Unavailable)
}

func TestAPartitionIsKeptToItsSize(t *testing.T) {
	const limit = 16 << 10
	s := newScript(t, &leatv1.TopicConfig{MaxPartitionBytes: limit})
	for i := range 200 {
		s.store(1, strings.Repeat("x", 200))
		for id := range int32(3) {
			if size := s.replica(id + 1).Log().Bytes(); size > limit || i > 70 && size < limit*15/16 {
				t.Fatalf("node %d holds %d bytes", id+1, size)
			}
		}
	}
	huge := strings.Repeat("x", 2*limit)
	s.store(1, huge)
	s.wantLog(huge, 1, 2, 3)
}

func TestWhatIsNotCommittedIsNotRemoved(t *testing.T) {
	s := newScript(t, &leatv1.TopicConfig{RetentionMs: 1000, MinInSync: 3})
	s.store(1, "a")
	s.held[route{1, 3}] = true
	s.produce(1, "b")
	s.wait(3 * time.Second)
	s.wantStart(1, 2)
	s.want(new(s.replica(1).Truncate(2)), wire.OffsetOutOfRange)
}

func TestI7TheLeaderTrimsLastAndItsSuccessorFinishes(t *testing.T) {
	s := newScript(t, nil)
	s.store(1, "a", "b", "c")
	s.held[route{1, 2}] = true
	s.truncate(1, 2)
	s.wantStart(2, 3)
	s.wantStart(0, 1, 2)
	if trimmed := s.progress(1).Trimmed; trimmed != 0 {
		t.Fatalf("the leader says that all have trimmed to %d", trimmed)
	}
	s.kill(1)
	s.run()
	s.wantRoles(2, 2, 3)
	s.wantLog("c", 2, 3)
	if trimmed := s.progress(2).Trimmed; trimmed != 2 {
		t.Fatalf("the new leader says that all have trimmed to %d", trimmed)
	}
}

func TestAFollowerThatCannotTrimHoldsUpNobodyForLong(t *testing.T) {
	s := newScript(t, nil)
	s.store(1, "a", "b")
	s.nodes[3].disk.SetFault(func(op simdisk.Op) error {
		if op.Kind == simdisk.Write && strings.HasSuffix(op.Path, "catalog") {
			return syscall.EIO
		}
		return nil
	})
	s.truncate(1, 1)
	s.wait(aWhile)
	s.wantRoles(1, 1, 2)
	s.wantStart(1, 1, 2)
	s.nodes[3].disk.SetFault(nil)
	s.wait(aWhile)
	s.wantRoles(1, 1, 2, 3)
	s.wantStart(1, 3)
}

// P3 too. The start lies inside a batch, between two, and at the end.
func TestR9AFollowerThatMissedATrimIsRefilled(t *testing.T) {
	for name, start := range map[string]int64{"inside": 3, "between": 4, "end": 5} {
		t.Run(name, func(t *testing.T) {
			s := newScript(t, nil)
			s.store(1, "a")
			s.kill(2)
			s.wantAt(1, 1, batch.Producer{ID: 1}, s.now, "b")
			s.wantAt(2, 1, batch.Producer{ID: 2}, s.now, "c", "d")
			s.store(1, "e")
			s.truncate(1, start)
			s.start(2)
			s.wait(aWhile)
			s.wantRoles(1, 1, 2, 3)
			s.wantStart(start, 2)

			s.store(1, "f")
			refills := slices.DeleteFunc(slices.Clone(s.sent), func(p parcel) bool { return p.envelope.GetNotes()[0].GetRefill() == nil })
			if len(refills) == 0 {
				t.Fatal("no refill was sent")
			}
			s.nodes[2].inbox = refills // It does no harm a second time.
			s.run()
			s.kill(1)
			s.run()
			s.wantRoles(2, 2, 3)
			s.wantAt(1, 2, batch.Producer{ID: 1}, s.now, "b")
			s.wantAt(2, 2, batch.Producer{ID: 2}, s.now, "c", "d")
			s.wantAt(6, 2, batch.Producer{ID: 1, Sequence: 1}, s.now, "g")
			s.wantLog(strings.Join([]string{"d", "e", "f", "g"}[start-3:], " "), 2, 3)
		})
	}
}

func TestR9ADivergedFollowerIsRefilledPastAnEmptiedLog(t *testing.T) {
	s := newScript(t, nil)
	s.store(1, "a")
	s.held[route{1, 2}], s.held[route{1, 3}] = true, true
	for _, value := range []string{"x", "y", "z"} {
		s.produce(1, value)
	}
	s.kill(1)
	clear(s.held)
	s.run()
	s.store(2, "b")
	s.truncate(2, 2)
	s.start(1)
	s.wait(aWhile)
	s.wantRoles(2, 1, 2, 3)
	s.store(2, "c")
	s.wantLog("c", 1, 2, 3)
}

func TestARefilledReplicaKnowsItsRecordsAge(t *testing.T) {
	s := newScript(t, &leatv1.TopicConfig{RetentionMs: 60_000})
	s.kill(2)
	s.store(1, "a")
	s.wait(50 * time.Second)
	s.start(2)
	s.wait(2 * time.Second)
	s.kill(1)
	s.wait(10 * time.Second)
	s.wantRoles(2, 2, 3)
	s.wantStart(1, 2, 3)
}

func TestTrimmingPastDamageThatNobodyCanMendClearsIt(t *testing.T) {
	s := newScript(t, nil)
	s.store(1, "a", "b", "c")
	for id := range int32(3) {
		s.must(s.nodes[id+1].disk.Edit(segment, func(data []byte) []byte {
			data[len(data)/2] ^= 1
			return data
		}))
		s.nodes[id+1].set.Scrub(1 << 20)
		s.nodes[id+1].set.Scrub(1 << 20)
	}
	s.wait(aWhile)
	if len(s.partition().GetInSync()) == 3 {
		t.Fatal("the damage went unnoticed")
	}
	s.truncate(s.partition().GetLeader(), 2)
	s.wait(aWhile)
	s.wantRoles(s.partition().GetLeader(), 1, 2, 3)
	s.wantLog("c", 1, 2, 3)
	for id := range int32(3) {
		s.must(s.replica(id + 1).Log().Damage())
	}
}

func TestAnIdlePartitionWithRetentionDoesNothing(t *testing.T) {
	s := newScript(t, &leatv1.TopicConfig{RetentionMs: 3_600_000, MaxPartitionBytes: 2048})
	s.store(1, strings.Repeat("x", 4096))
	s.wait(aWhile)
	s.sent = nil
	for _, n := range s.running() {
		n.disk.SetFault(func(op simdisk.Op) error {
			t.Errorf("node %d uses its disk: %v", n.id, op)
			return nil
		})
	}
	if s.wait(aWhile); len(s.sent) > 0 {
		t.Errorf("%d envelopes were sent", len(s.sent))
	}
}

func TestAForcedLeaderRefillsAFollowerThatStartsPastItsEnd(t *testing.T) {
	s := newScript(t, nil)
	s.store(1, "a")
	s.kill(3)
	s.store(1, "b", "c")
	s.truncate(1, 2)
	s.kill(1)
	s.kill(2)
	s.start(3)
	s.run()
	s.decide(func(txn *store.Txn) error {
		_, err := policy.ElectLeader(txn, &leatv1.ElectLeaderRequest{Topic: "t", Force: true})
		return err
	})
	s.start(1)
	s.start(2)
	s.wait(aWhile)
	s.store(3, "d", "e")
	s.wantLog("a d e", 1, 2, 3)
}

func TestAScrubThatATrimOvertakesGoesOn(t *testing.T) {
	s := newScript(t, nil)
	s.store(1, "a", "b", "c", "d")
	s.nodes[2].set.Scrub(1)
	s.truncate(1, 2)
	s.must(s.nodes[2].disk.Edit(segment, func(data []byte) []byte {
		data[len(data)-1] ^= 1
		return data
	}))
	for s.nodes[2].set.Scrub(1) {
	}
	s.want(new(s.replica(2).Log().Damage()), storage.ErrCorrupt)
}

// R10: the old report rewinds the leader to below its start, and a newer one follows.
func TestR9AReportThatComesAgainRefillsNobody(t *testing.T) {
	s := newScript(t, nil)
	s.store(1, "a", "b", "c")
	s.truncate(1, 1)
	reports := slices.DeleteFunc(slices.Clone(s.sent), func(p parcel) bool { return p.route != route{2, 1} })
	answer := reports[0].envelope.GetNotes()[0]
	latest := reports[len(reports)-1].envelope.GetNotes()[0]
	s.held[route{1, 2}] = true
	s.nodes[1].links[2].Close()
	s.connect(1, 2)
	s.must(s.nodes[1].links[2].Receive(s.Context(), &leatv1.Envelope{Notes: []*leatv1.Note{answer, latest}}, nil))
	s.held = map[route]bool{{2, 1}: true}
	s.run()
	s.wantLog("b c", 2)
}
