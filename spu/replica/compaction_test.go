package replica_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/leatstream/leat/internal/batch"
	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/sc/policy"
	"github.com/leatstream/leat/sc/store"
	"github.com/leatstream/leat/spu/replica"
)

const tombstoneAge = 2 * time.Second

func newCompactedScript(t *testing.T, minInSync int32) *script {
	return newScript(t, &leatv1.TopicConfig{Compact: true, TombstoneMs: tombstoneAge.Milliseconds(), MinInSync: minInSync})
}

// put stores a record for each of the words, such as "a=1", or "a" for its tombstone.
func (s *script) put(words string) {
	s.Helper()
	for word := range strings.FieldsSeq(words) {
		key, value, hasValue := strings.Cut(word, "=")
		record := batch.Record{Key: []byte(key)}
		if hasValue {
			record.Value = []byte(value)
		}
		var builder batch.Builder
		builder.Add(&record)
		b, outcome := builder.Finish(), new(errWaiting)
		b.Seal(batch.Anonymous())
		s.replica(s.partition().GetLeader()).Append(s.Context(), b, nil, 0, func(_ int64, err error) { *outcome = err })
		s.run()
		s.want(outcome, nil)
	}
}

// compact lets time pass, in which only some nodes compact.
func (s *script) compact(d time.Duration, ids ...int32) {
	for ; d > 0; d -= replica.TickInterval {
		s.wait(replica.TickInterval)
		for _, n := range s.running() {
			n.set.Trim()
			for more := slices.Contains(ids, n.id); more; {
				more = n.set.Compact(1 << 20)
			}
		}
	}
}

// wantRecords checks some nodes' logs against words such as "3:a=1", which have offsets.
func (s *script) wantRecords(want string, ids ...int32) {
	s.Helper()
	for _, id := range ids {
		var words []string
		log := s.replica(id).Log()
		for offset := int64(0); offset < log.Offsets().Appended; {
			data, err := log.Read(offset, log.Offsets().Appended, 1, alloc)
			s.must(err)
			reader := batch.Batch(data).Reader()
			for record := (batch.Record{}); reader.Next(&record); {
				words = append(words, strings.TrimSuffix(fmt.Sprintf("%d:%s=%s", record.Offset, record.Key, record.Value), "="))
			}
			offset = batch.End(data)
		}
		if got := strings.Join(words, " "); got != want {
			s.Fatalf("node %d holds %q, want %q", id, got, want)
		}
	}
}

func (s *script) refills() (count int) {
	for _, p := range s.sent {
		for _, note := range p.envelope.GetNotes() {
			if note.GetRefill() != nil {
				count++
			}
		}
	}
	return count
}

func TestAFollowerWhoseTailIsInsideAGapGoesOnFromThere(t *testing.T) {
	s := newCompactedScript(t, 2)
	s.put("a=1 a=2")
	s.kill(3)
	s.put("a=3 a=4")
	s.compact(aWhile, 1)
	s.wantRecords("3:a=4", 1)
	s.start(3)
	s.wait(aWhile)
	s.wantRoles(1, 1, 2, 3)
	s.wantRecords("0:a=1 1:a=2 3:a=4", 3)
}

func TestR9AFollowerThatMissedADroppedTombstoneIsRefilled(t *testing.T) {
	s := newCompactedScript(t, 2)
	s.put("a=1 b=1")
	s.kill(3)
	s.put("a c=1")
	s.compact(aWhile, 1, 2)
	s.wantRecords("1:b=1 3:c=1", 1, 2)
	s.start(3)
	s.compact(aWhile)
	s.wantRoles(1, 1, 2, 3)
	s.wantRecords("1:b=1 3:c=1", 3)
}

func TestR9ALeaderKeepsTombstonesForAFollowerThatIsCatchingUp(t *testing.T) {
	s := newCompactedScript(t, 2)
	s.put("a=1 b=1")
	s.held[route{1, 3}] = true
	s.setOnline(3, false)
	s.put("a")
	s.compact(aWhile, 1, 2)
	s.wantRecords("1:b=1 2:a", 1)
	clear(s.held)
	s.setOnline(3, true)
	s.compact(aWhile, 1, 2, 3)
	s.wantRecords("1:b=1", 1, 2, 3)
	if n := s.refills(); n > 0 {
		t.Fatalf("%d refills were sent", n)
	}
}

func TestAReaderIsOvertakenOnlyIfItMayHoldADeletedValue(t *testing.T) {
	s := newCompactedScript(t, 2)
	read := func(horizon *int64, from int64) (*int64, error) {
		batches, horizon, err := s.replica(1).ReadOn(horizon, from, s.progress(1).Committed, 1)
		if batches != nil {
			batches.Free()
		}
		return horizon, err
	}
	s.put("a=1 b=1 a c=1")
	early, err := read(nil, 0)
	s.must(err)
	s.compact(tombstoneAge+time.Second, 1)
	s.wantRecords("1:b=1 2:a 3:c=1", 1)
	late, err := read(nil, 0)
	s.must(err)
	s.compact(aWhile, 1)
	s.wantRecords("1:b=1 3:c=1", 1)

	if _, err := read(early, 1); !errors.Is(err, wire.Overtaken) {
		t.Fatalf("a reader who has the deleted value gets %v", err)
	}
	_, pastIt := read(early, 3)
	_, begunLate := read(late, 1)
	_, inTheMiddle := read(nil, 1)
	s.must(errors.Join(pastIt, begunLate, inTheMiddle))
}

func TestS2ReplicasThatAreCompactedDifferentlyHealEachOther(t *testing.T) {
	s := newCompactedScript(t, 3)
	s.put("a=first b=second a=third c=fourth")
	s.compact(aWhile, 1, 2)
	s.flip(1, "second")
	s.flip(2, "third")
	s.flip(3, "first")
	s.scrub()
	s.wait(aWhile)
	s.wantRecords("1:b=second 2:a=third 3:c=fourth", 1, 2, 3)
	s.wantRoles(1, 1, 2, 3)
}

func TestS2AReplicaThatLostADroppedTombstoneIsRefilledOnce(t *testing.T) {
	s := newCompactedScript(t, 3)
	s.put("doomed=1 b=1 doomed c=1")
	s.compact(aWhile, 1, 2)
	s.must(s.nodes[3].disk.Edit(segment, func(data []byte) []byte {
		data[strings.LastIndex(string(data), "doomed")] ^= 1
		return data
	}))
	s.scrub()
	s.compact(2 * aWhile)
	s.wantRoles(1, 1, 2, 3)
	s.wantRecords("1:b=1 3:c=1", 3)

	for _, p := range s.sent {
		if p.to == 3 && slices.ContainsFunc(p.envelope.GetNotes(), func(n *leatv1.Note) bool { return n.GetRefill() != nil }) {
			s.must(s.nodes[3].links[p.from].Receive(s.Context(), p.envelope, p.batches))
		}
	}
	s.nodes[3].set.Trim()
	s.wantRecords("1:b=1 3:c=1", 3)
}

func TestAForcedElectionBringsBackTheValuesThatLostRecordsHadReplaced(t *testing.T) {
	s := newCompactedScript(t, 1)
	s.put("a=1 b=1")
	s.kill(2)
	s.kill(3)
	s.put("a=lost")
	s.compact(aWhile, 1)
	s.wantRecords("1:b=1 2:a=lost", 1)
	s.kill(1)
	s.start(2)
	s.decide(func(txn *store.Txn) error {
		_, err := policy.ElectLeader(txn, &leatv1.ElectLeaderRequest{Topic: "t", Force: true})
		return err
	})
	s.run()
	s.put("c=1")
	s.start(1)
	s.compact(aWhile)
	s.wantRecords("0:a=1 1:b=1 2:c=1", 1, 2)
}
