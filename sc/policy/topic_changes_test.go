package policy_test

import (
	"math"
	"slices"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"pgregory.net/rapid"

	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/sc/policy"
	"github.com/leatstream/leat/sc/store"
)

type settings = leatv1.TopicConfig

// alter changes the fields that are set, and those named as well.
func (w *world) alter(requestID, topic string, config *settings, fields ...string) error {
	config.ProtoReflect().Range(func(field protoreflect.FieldDescriptor, _ protoreflect.Value) bool {
		fields = append(fields, string(field.Name()))
		return true
	})
	return w.do(func(txn *store.Txn) error {
		_, err := policy.AlterTopic(txn, &leatv1.AlterTopicRequest{RequestId: requestID, Name: topic, Config: config, Fields: fields})
		return err
	})
}

func (w *world) addPartitions(requestID, topic string, count int32) error {
	return w.do(func(txn *store.Txn) error {
		_, err := policy.AddPartitions(txn, &leatv1.AddPartitionsRequest{RequestId: requestID, Name: topic, Count: count})
		return err
	})
}

// config returns the settings of topic t.
func (w *world) config() *settings {
	topic, _ := policy.FindTopic(w.View(), "t")
	return topic.GetConfig()
}

func TestAlterTopicChangesOnlyWhatIsNamed(t *testing.T) {
	w := newWorld(t, 3)
	topic := w.createTopic("t", 2, 3)
	revision, want := w.View().Revision(), proto.CloneOf(topic.GetConfig())
	equal(t, policy.RoutesChanged(w.View(), topic, revision), false)

	change := &settings{RetentionMs: 5000, Compact: true, Compression: "zstd", MaxRecordBytes: 10, MinInSync: 3}
	must(t, w.alter("", "t", change))
	proto.Merge(want, change)
	want.TombstoneMs = 24 * 3600 * 1000
	equal(t, w.config(), want)
	equal(t, policy.RoutesChanged(w.View(), topic, revision), true)

	must(t, w.alter("", "t", &settings{}, "retention_ms", "compact", "compression", "max_record_bytes", "min_in_sync"))
	equal(t, w.config(), topic.GetConfig())
}

func TestAlterTopicRefusals(t *testing.T) {
	w := newWorld(t, 3)
	topic := w.createTopic("t", 2, 2)
	for text, change := range map[string]*settings{
		"give at least one setting":               {},
		"from 2 partitions to 1":                  {Partitions: 1},
		"use `leat topic add-partition t -c 3`":   {Partitions: 5},
		"from 2 replicas to 1":                    {Replicas: 1},
		"there are SPUs online for only 3":        {Replicas: 4},
		"a min-in-sync of 3: use":                 {MinInSync: 3},
		"a min-in-sync of 3 yet":                  {Replicas: 3, MinInSync: 3},
		"a retention-time of -1 ms":               {RetentionMs: -1, Compact: true},
		"a tombstone-time of 9223372036854775807": {Compact: true, TombstoneMs: math.MaxInt64},
		"unless it is compacted":                  {TombstoneMs: 5},
		"2047 bytes: use at least 2048":           {MaxPartitionBytes: 2047},
		"in partitions of up to 4096":             {MaxPartitionBytes: 4096, SegmentBytes: 4097},
		`compression "brotli"`:                    {Compression: "brotli"},
	} {
		wantRefusal(t, w.alter("", "t", change), wire.Invalid, text)
	}
	wantRefusal(t, w.alter("", "t", &settings{}, "colour"), wire.Invalid, `no setting "colour"`)
	wantRefusal(t, w.alter("", "u", &settings{Compact: true}), wire.TopicNotFound, `"u"`)
	equal(t, w.config(), topic.GetConfig())
}

func TestSegmentsFollowTheSizeLimitUnlessChosen(t *testing.T) {
	w := newWorld(t, 1)
	topic, err := w.create(&leatv1.CreateTopicRequest{Name: "t", Config: &settings{MaxPartitionBytes: 8 << 20}})
	must(t, err)
	equal(t, topic.GetConfig().GetSegmentBytes(), 1<<20)
	for _, step := range []struct{ limit, chosen, want int64 }{
		{2048, 0, 1024}, {0, 0, 1 << 30}, {1 << 40, 0, 1 << 30}, {1 << 20, 50_000, 50_000}, {1 << 30, 0, 50_000}, {16_000, 0, 2000},
	} {
		must(t, w.alter("", "t", &settings{MaxPartitionBytes: step.limit, SegmentBytes: step.chosen}, "max_partition_bytes"))
		equal(t, w.config().GetSegmentBytes(), step.want)
	}
}

func TestMinInSyncRisesOnlyWhenTheReplicasAreThere(t *testing.T) { // R4
	w := newWorld(t, 3)
	w.createTopic("t", 1, 1)
	must(t, w.move("t", 2))
	wantRefusal(t, w.alter("", "t", &settings{Replicas: 3}), wire.Invalid, "while it is being moved")
	must(t, w.move("t", 1))

	must(t, w.alter("", "t", &settings{Replicas: 3}))
	w.want("t", "replicas [1 2 3] in sync [1] leader 1 epoch 1")
	wantRefusal(t, w.alter("", "t", &settings{MinInSync: 2}), wire.Invalid, "partition 0 has only 1 in sync")
	w.catchUp()
	must(t, w.alter("", "t", &settings{MinInSync: 3}))
	must(t, w.ask(1, "t", drop, 3))
	w.want("t", "replicas [1 2 3] in sync [1 2 3] leader 1 epoch 1")
}

func TestAddedPartitionsKeepATopicSpread(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		spus := rapid.Int32Range(1, 9).Draw(t, "spus")
		w := newWorld(t, spus)
		w.createTopic("t", rapid.Int32Range(1, 9).Draw(t, "partitions"), rapid.Int32Range(1, spus).Draw(t, "replicas"))
		before, count := w.partitions("t"), rapid.IntRange(1, 9).Draw(t, "count")
		must(t, w.addPartitions("", "t", int32(count)))
		after := w.partitions("t")
		equal(t, []int{len(after), int(w.config().GetPartitions())}, []int{len(before) + count, len(before) + count})
		equal(t, slices.EqualFunc(after[:len(before)], before, func(a, b *leatv1.Partition) bool { return proto.Equal(a, b) }), true)
		if leaders, replicas := spread(after, spus); leaders > 1 || replicas > 1 {
			t.Fatalf("leaders differ by %d and replicas by %d", leaders, replicas)
		}
	})
}

func TestAddPartitionsRefusals(t *testing.T) {
	w := newWorld(t, 1)
	w.createTopic("t", 2, 1)
	for _, count := range []int32{0, -1, policy.MaxPartitions - 1, math.MaxInt32} {
		wantRefusal(t, w.addPartitions("", "t", count), wire.Invalid, "add at least 1, for no more than 10000 in all")
	}
	w.fail(1)
	wantRefusal(t, w.addPartitions("", "t", 1), wire.Unavailable, "until an SPU is online")
	must(t, w.alter("", "t", &settings{Compact: true}))
	wantRefusal(t, w.addPartitions("", "t", 1), wire.Invalid, "its keys would move")
}

func TestRetriedChangesToATopicTakeEffectOnce(t *testing.T) { // C2
	w := newWorld(t, 1)
	w.createTopic("t", 1, 1)
	for range 2 {
		must(t, w.addPartitions("r1", "t", 2))
		must(t, w.alter("r2", "t", &settings{RetentionMs: 1}))
		must(t, w.alter("r3", "t", &settings{RetentionMs: 2}))
	}
	must(t, w.alter("r2", "t", &settings{RetentionMs: 1}))
	equal(t, len(w.partitions("t")), 3)
	equal(t, w.config().GetRetentionMs(), 2)
}

func TestReplicaAssignment(t *testing.T) {
	w := newWorld(t, 3)
	create := func(config *settings, nodes ...ids) error {
		req := &leatv1.CreateTopicRequest{Name: "t", Config: config}
		for _, replicas := range nodes {
			req.Placements = append(req.Placements, &leatv1.Placement{Replicas: replicas})
		}
		_, err := w.create(req)
		return err
	}
	wantRefusal(t, create(nil, ids{1, 2}, ids{3}), wire.Invalid, "partition t/1 cannot be placed: name as many nodes")
	wantRefusal(t, create(nil, ids{}), wire.Invalid, "name as many nodes")
	wantRefusal(t, create(nil, ids{1, 1}), wire.Invalid, "named twice")
	wantRefusal(t, create(nil, ids{7}), wire.Invalid, "node 7")
	wantRefusal(t, create(&settings{Partitions: 2}, ids{1}), wire.Invalid, "2 partitions and a replica assignment for 1")
	must(t, create(nil, ids{3, 1}, ids{3, 2}))
	w.want("t", "replicas [3 1] in sync [3 1] leader 3 epoch 1")
	equal(t, w.partitions("t")[1].GetReplicas(), ids{3, 2})
	equal(t, w.config().GetMinInSync(), 2)
}
