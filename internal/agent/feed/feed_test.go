package feed_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/agent/deploy"
	"github.com/leatstream/leat/internal/agent/feed"
	"github.com/leatstream/leat/internal/nodetest"
	"github.com/leatstream/leat/internal/service"
	"github.com/leatstream/leat/internal/testcluster"
	"github.com/leatstream/leat/leattest"
)

const plainLane = "{type: value, feed: {topic: in}}"

func TestAFeedGoesOnAfterARestartWithNoRepeat(t *testing.T) {
	t.Parallel()
	r := startRig(t, 1)
	r.create("/u/:id", "{type: value, feed: {topic: in, id: s, value: n, transforms: [{uses: array-map-json}]}}")
	r.produce(`=[{"s":"a","n":1},{"s":"b","n":2}]`)
	r.wantWrites("/u/a l=1", "/u/b l=2")

	r.restart(true)
	r.produceTo("agent.u", slices.Repeat([]string{"#other=lane"}, 6000)...) // so that the place is far back
	r.produce(`=[{"s":"a","n":3}]`)
	r.restart(false)
	r.wantWrites("/u/a l=1", "/u/b l=2", "/u/a l=3")
	r.await("has counted", func(t client.Task) bool { return t.State == client.TaskRunning && t.In == 1 && t.Out == 1 })
}

func TestAFeedReadsPartitionsThatAreAddedAndATopicThatIsReplaced(t *testing.T) {
	t.Parallel()
	r := startRig(t, 1)
	r.create("/u/:id", plainLane)
	r.produce("a=1", "a")
	r.wantWrites("/u/a l=1", "/u/a l")
	r.Must(r.admin.AddPartitions(r.Ctx, "in", 1))
	p, err := r.user.Producer(r.Ctx, "in", client.ToPartition(1))
	r.Must(err)
	r.Must(p.Send(r.Ctx, record("a=2")))
	r.Must(p.Close(r.Ctx))
	r.awaitWrites(3)

	r.Must(r.admin.DeleteTopic(r.Ctx, "in"))
	r.Must(r.admin.CreateTopic(r.Ctx, "in"))
	r.produce("b=3")
	r.wantWrites("/u/a l=1", "/u/a l", "/u/a l=2", "/u/b l=3")
	r.awaitRunning("deleted and created again")
}

func TestABadRecordHoldsUpAFeedUntilItIsTruncated(t *testing.T) {
	t.Parallel()
	for name, lane := range map[string]string{
		"the feed":       "{type: value, feed: {topic: in, id: 0.id, value: 0.n}}",
		"array-map-json": "{type: value, feed: {topic: in, id: id, value: n, transforms: [{uses: array-map-json}]}}",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := startRig(t, 1)
			r.create("/u/:id", lane)
			r.produce(`=[{"id":"a","n":1}]`, "={", `=[{"id":"a","n":2}]`)
			stuck := r.await("has tried again", func(t client.Task) bool { return t.Restarts > 0 })
			for _, part := range []string{name + " refused the record at offset 1 of in/0", "leat topic truncate in --partition 0 --before 2"} {
				if !strings.Contains(stuck.Error, part) {
					t.Errorf("no %q in %q", part, stuck.Error)
				}
			}
			r.wantWrites("/u/a l=1")
			r.await("lags by two records", func(t client.Task) bool { return t.Lag == 2 })
			r.Must(r.admin.Truncate(r.Ctx, "in", 2))
			r.wantWrites("/u/a l=1", "/u/a l=2")
			r.awaitRunning("offsets 1 to 1 of in/0 were removed")
			r.await("has no lag", func(t client.Task) bool { return t.Lag == 0 })
		})
	}
}

func TestOnErrorGoesPastWhatAModuleOrTheFeedRefuses(t *testing.T) {
	t.Parallel()
	r := startRig(t, 1)
	for policy, counted := range map[string]func(client.Task) int64{
		"skip":            func(t client.Task) int64 { return t.Skipped },
		"dead-letter:bad": func(t client.Task) int64 { return t.DeadLettered },
	} {
		r.create("/u", fmt.Sprintf("{type: value, feed: {topic: in, value: n, on-error: %q, transforms: [{uses: array-map-json}]}}", policy))
		if len(r.read("in")) == 0 {
			r.produce("a={", `a=[{"n":1},{"m":2},{"n":3}]`)
		}
		r.wantWrites("/u l=1", "/u l=3")
		r.await("has counted", func(t client.Task) bool { return counted(t) == 2 && t.In == 4 && strings.Contains(t.Error, `no "n"`) })
		r.Must(deploy.Delete(r.Ctx, r.admin, "u"))
	}
	if got, want := r.read("bad"), []string{"a={", `={"m":2}`}; !slices.Equal(got, want) {
		t.Errorf("the dead letters are %q, want %q", got, want)
	}
}

func TestAFeedStoresThePlaceAfterWhatItsFilterDrops(t *testing.T) {
	t.Parallel()
	r := startRig(t, 1)
	r.create("/u/:id", "{type: value, feed: {topic: in, transforms: [{uses: regex-filter, with: {regex: '7'}}]}}")
	r.produce("a=7")
	r.wantWrites("/u/a l=7")
	end := func() int64 {
		partitions, err := r.admin.Partitions(r.Ctx, "agent.u")
		r.Must(err)
		return partitions[0].EndOffset
	}
	before := end()
	r.produce("a=1", "a=2")
	r.Until("the place is stored", func() bool { return end() > before })

	r.restart(true)
	r.Must(r.admin.Truncate(r.Ctx, "in", client.EndOffset))
	r.restart(false)
	r.produce("a=77")
	if got := r.await("has written", func(t client.Task) bool { return t.Out == 1 }); got.Skipped > 0 || got.Error != "" {
		t.Errorf("records that it had read were missed: %+v", got)
	}
}

func TestAFeedThatCompactionOvertakesRemovesWhatIsGone(t *testing.T) {
	t.Parallel()
	r := startRig(t, 1)
	r.Must(r.admin.CreateTopic(r.Ctx, "in", client.Compact(), client.SegmentSize(1024), client.TombstoneTime(time.Millisecond)))
	r.create("/u", "{type: map, feed: {topic: in}}")
	r.produce("doomed=1", "kept=2")
	r.awaitWrites(2)

	r.restart(true)
	r.produceTo("agent.u", "/u other=3")
	r.produce("doomed")
	r.Until("the tombstone is dropped", func() bool {
		r.produce("filler=" + strings.Repeat("x", 1024))
		return !slices.ContainsFunc(r.read("in"), func(text string) bool { return strings.HasPrefix(text, "doomed") })
	})
	r.restart(false)
	r.Until("the entry is removed", func() bool { return slices.Contains(r.read("agent.u"), "/u l doomed") })
	r.produce("last=4")
	r.Until("the feed goes on", func() bool { return slices.Contains(r.read("agent.u"), "/u l last=4") })
	if removed := slices.DeleteFunc(r.read("agent.u"), func(text string) bool { return strings.Contains(text, "=") }); len(removed) != 1 {
		t.Errorf("it removed %q", removed)
	}
}

func TestAFeedsOwnTokenIsEnoughOnASecuredCluster(t *testing.T) {
	t.Parallel()
	user := leattest.Start(t, leattest.Secure(), func(s *testcluster.Settings) { s.Services = []service.Service{feed.Serve} }).Client()
	r := &rig{Cluster: &nodetest.Cluster{Guard: nodetest.NewGuard(t, nodetest.Patience)}, t: t, user: user, admin: user.Admin()}
	r.create("/u/:id", `{type: value, feed: {topic: in, on-error: "dead-letter:bad"}}`)
	r.produce("=keyless", "a=1")
	r.wantWrites("/u/a l=1")
	if got := r.read("bad"); !slices.Equal(got, []string{"=keyless"}) {
		t.Errorf("the dead letters are %q", got)
	}
}
