package policy_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/sc/policy"
)

func TestTopicNames(t *testing.T) {
	w := newWorld(t, 1)
	for _, name := range []string{"a", "A.z_0-9", "...", strings.Repeat("x", 249)} {
		equal(t, w.createTopic(name, 1, 1).GetName(), name)
	}
	for name, text := range map[string]string{
		"a b":                    `topic "a b" is not a valid name: use up to 249 of A-Z a-z 0-9 . _ -`,
		"":                       "use up to 249",
		"a/b":                    "use up to 249",
		"é":                      "use up to 249",
		"a\n":                    `"a\n"`,
		".":                      "reserved",
		"..":                     "reserved",
		strings.Repeat("x", 250): `topic "` + strings.Repeat("x", 32) + `"... (250 bytes) is not a valid name`,
	} {
		_, err := w.create(&leatv1.CreateTopicRequest{Name: name})
		wantRefusal(t, err, wire.Invalid, text)
	}
}

func TestTopicDefaults(t *testing.T) {
	for _, c := range []struct{ spus, asked, replicas, minInSync int32 }{
		{1, 0, 1, 1}, {2, 0, 1, 1}, {3, 0, 3, 2}, {5, 0, 3, 2}, {5, 1, 1, 1}, {5, 2, 2, 2}, {5, 5, 5, 3},
	} {
		w := newWorld(t, c.spus)
		must(t, w.register(&leatv1.Node{Id: 99, FolderId: "f", Roles: []leatv1.Role{leatv1.Role_ROLE_SC}}))
		equal(t, w.createTopic("t", 0, c.asked).GetConfig(), &leatv1.TopicConfig{
			Partitions: 1, Replicas: c.replicas, MinInSync: c.minInSync,
			Durability: leatv1.Durability_DURABILITY_SYNC, SegmentBytes: 1 << 30, MaxRecordBytes: 32 << 20,
		})
	}
}

func TestTopicConfigBounds(t *testing.T) {
	w := newWorld(t, 2)
	for text, config := range map[string]*leatv1.TopicConfig{
		"-1 partitions: use 1 to 10000": {Partitions: -1},
		"10001 partitions":              {Partitions: 10_001},
		"-1 replicas":                   {Replicas: -1},
		"3 replicas":                    {Replicas: 3},
		"a min-in-sync of 2":            {MinInSync: 2},
		"a min-in-sync of -1":           {MinInSync: -1},
		"durability 7":                  {Durability: 7},
		"segments of 1023 bytes":        {SegmentBytes: 1023},
		"records of up to 67108865":     {MaxRecordBytes: 64<<20 + 1},
		"records of up to -1":           {MaxRecordBytes: -1},
	} {
		_, err := w.create(&leatv1.CreateTopicRequest{Name: "t", Config: config})
		wantRefusal(t, err, wire.Invalid, `topic "t" cannot have `+text)
	}
	edge := &leatv1.TopicConfig{
		Partitions: 1, Replicas: 2, MinInSync: 1,
		Durability: leatv1.Durability_DURABILITY_BUFFERED, SegmentBytes: 1024, MaxRecordBytes: 64 << 20,
	}
	topic, err := w.create(&leatv1.CreateTopicRequest{Name: "t", Config: edge})
	must(t, err)
	equal(t, topic.GetConfig(), edge)

	_, err = newWorld(t, 0).create(&leatv1.CreateTopicRequest{Name: "t"})
	wantRefusal(t, err, wire.Unavailable, "until an SPU has registered")
}

func TestLargestTopicFitsInOneEntry(t *testing.T) {
	w := newWorld(t, 0)
	for i := range int32(31) {
		must(t, w.register(spu(math.MaxInt32-i*7919, 1)))
	}
	name := strings.Repeat("x", policy.MaxNameLength)
	w.createTopic(name, policy.MaxPartitions, 9)
	for index, p := range w.partitions(name) {
		if int(p.GetIndex()) != index {
			t.Fatalf("partition %d is in place %d", p.GetIndex(), index)
		}
	}
	must(t, w.deleteTopic("", name))
	equal(t, w.count("partition"), 0)
}

func TestRetriedRequestTakesEffectOnce(t *testing.T) { // C2
	w := newWorld(t, 1)
	create := &leatv1.CreateTopicRequest{RequestId: "r1", Name: "t"}
	first, err := w.create(create)
	must(t, err)
	retried, err := w.create(create)
	must(t, err)
	equal(t, retried, first)
	_, err = w.create(&leatv1.CreateTopicRequest{RequestId: "r2", Name: "t"})
	wantRefusal(t, err, wire.TopicExists, `topic "t" already exists`)

	must(t, w.deleteTopic("r1", "t")) // the same ID, in another call
	_, err = w.create(create)
	must(t, err)
	wantRefusal(t, w.deleteTopic("r3", "t"), wire.TopicNotFound, `topic "t" does not exist`)

	namesake := w.createTopic("t", 1, 1)
	must(t, w.deleteTopic("r1", "t"))
	equal(t, policy.Topics(w.View()), []*leatv1.Topic{namesake})
}

func TestReceiptsAreBounded(t *testing.T) { // C2
	w := newWorld(t, 1)
	create := func(i int) error {
		_, err := w.create(&leatv1.CreateTopicRequest{RequestId: fmt.Sprint(i), Name: fmt.Sprint("t", i)})
		return err
	}
	for i := range policy.MaxReceipts + 1 {
		must(t, create(i))
	}
	equal(t, w.count("receipt"), policy.MaxReceipts)
	must(t, create(1))
	wantRefusal(t, create(0), wire.TopicExists, "")
}

// spread returns how far apart the most and the least loaded SPUs are.
func spread(partitions []*leatv1.Partition, spus int32) (leaders, replicas int) {
	leads, holds := make([]int, spus), make([]int, spus)
	for _, p := range partitions {
		leads[p.GetLeader()-1]++
		for _, node := range p.GetReplicas() {
			holds[node-1]++
		}
	}
	return slices.Max(leads) - slices.Min(leads), slices.Max(holds) - slices.Min(holds)
}

func TestPlacementSpreadsATopic(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		spus := rapid.Int32Range(1, 12).Draw(t, "spus")
		w := newWorld(t, spus)
		for _, name := range []string{"a", "b", "c"} {
			replicas := rapid.Int32Range(1, spus).Draw(t, "replicas")
			w.createTopic(name, rapid.Int32Range(1, 50).Draw(t, "partitions"), replicas)
			for _, p := range w.partitions(name) {
				distinct := slices.Compact(slices.Sorted(slices.Values(p.GetReplicas())))
				if len(distinct) != int(replicas) || !slices.Contains(distinct, p.GetLeader()) || !slices.Equal(p.GetInSync(), p.GetReplicas()) {
					t.Fatalf("bad placement: %v", p)
				}
			}
			if leaders, replicas := spread(w.partitions(name), spus); leaders > 1 || replicas > 1 {
				t.Fatalf("leaders differ by %d and replicas by %d", leaders, replicas)
			}
		}
	})
}

func TestPlacementSpreadsSmallTopics(t *testing.T) {
	const spus = 5
	w := newWorld(t, spus)
	var all []*leatv1.Partition
	for i := range 100 {
		name := w.createTopic(fmt.Sprint("t", i), 1, 3).GetName()
		all = append(all, w.partitions(name)...)
	}
	if leaders, replicas := spread(all, spus); leaders > 1 || replicas > 2 {
		t.Fatalf("leaders differ by %d and replicas by %d", leaders, replicas)
	}
}

func TestDeletionMakesRoom(t *testing.T) {
	w := newWorld(t, 3)
	for _, name := range []string{"a", "b", "c"} {
		w.createTopic(name, 1, 1)
	}
	freed := w.partitions("b")[0].GetLeader()
	must(t, w.deleteTopic("", "b"))
	w.createTopic("d", 1, 1)
	equal(t, w.partitions("d")[0].GetLeader(), freed)
}
