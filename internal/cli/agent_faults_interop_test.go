//go:build interop

package cli_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/downlink"
	"github.com/leatstream/leat/internal/agent/deploy"
	"github.com/leatstream/leat/internal/wire"
)

const townTypes = `
name: meter
node: /meter/:id
lanes:
  latest: {type: value, feed: {topic: readings}}
---
name: town
node: /town
lanes:
  written: {type: map}
  meters: {type: join, from: {node: /meter/:id, lane: latest}}
  total: {type: value, from: {lane: meters}, reduce: sum}
`

// A town has a fed lane and a written one, whose every value is above the last of its key.
type town struct {
	*shell
	nodes       []nodeStatus
	client      *client.Client
	stopWriting func()

	mu   sync.Mutex
	seen map[string]map[string]int // the latest event, by lane and key
}

func startTown(t *testing.T) *town {
	w := &town{shell: newShell(t), seen: map[string]map[string]int{"meters": {}, "written": {}}}
	w.startCluster("--spu", "3")
	w.run("topic", "create", "readings", "-p", "3")
	w.run("agent", "create", "-c", w.file(townTypes))
	w.nodes = w.status().Nodes
	w.client = connect(t, w.nodes[0].Addr)
	lanes := w.dial(w.nodes...)

	var watching, writing sync.WaitGroup
	t.Cleanup(watching.Wait)
	for lane := range w.seen {
		link, err := downlink.OpenMap[string, int](t.Context(), lanes, "/town", lane)
		check(t, err)
		watching.Go(func() { w.watch(lane, link) })
	}
	ctx, stop := context.WithCancel(t.Context())
	w.stopWriting = func() { stop(); writing.Wait() }
	t.Cleanup(w.stopWriting)
	producer, err := w.client.Producer(ctx, "readings", client.KeepTrying())
	check(t, err)
	writing.Go(func() { w.produceReadings(ctx, producer) })
	writing.Go(func() { w.writeEntries(ctx, lanes) })
	return w
}

func (w *town) dial(nodes ...nodeStatus) *downlink.Client {
	var addresses []string
	for _, node := range nodes {
		addresses = append(addresses, node.HTTP)
	}
	lanes, err := downlink.Connect(w.t.Context(), downlink.Addresses(addresses...))
	check(w.t, err)
	w.t.Cleanup(func() { lanes.Close() })
	return lanes
}

func (w *town) produceReadings(ctx context.Context, producer *client.Producer) {
	for n := 1; wire.Pause(ctx, 10*time.Millisecond); {
		for meter := range 20 {
			if n++; producer.Send(ctx, client.Record{Key: fmt.Append(nil, meter), Value: fmt.Append(nil, n)}) != nil {
				break // Close says why
			}
		}
	}
	if err := producer.Close(w.t.Context()); err != nil {
		w.t.Error(err)
	}
}

// writeEntries gives each write its own key, since one of unknown outcome may be stored late.
func (w *town) writeEntries(ctx context.Context, lanes *downlink.Client) {
	for n := 1; wire.Pause(ctx, 10*time.Millisecond); n++ {
		err := lanes.Command(ctx, "/town", "written", downlink.Recon(fmt.Sprintf("@update(key:k%d)%[1]d", n)))
		if err != nil && ctx.Err() == nil && !errors.Is(err, downlink.ErrOutcomeUnknown) && !errors.Is(err, downlink.ErrUnavailable) {
			w.t.Error(err)
		}
	}
}

func (w *town) watch(lane string, link *downlink.Map[string, int]) {
	for update, err := range link.Updates(w.t.Context()) {
		if w.t.Context().Err() != nil {
			return
		} else if err != nil || !update.Has || update.New < update.Old {
			w.t.Errorf("%s went back or failed: %+v, %v", lane, update, err)
		}
		w.mu.Lock()
		w.seen[lane][update.Key] = update.New
		w.mu.Unlock()
	}
}

func (w *town) seenIn(lane string) map[string]int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return maps.Clone(w.seen[lane])
}

func (w *town) awaitEvents() {
	w.t.Helper()
	for _, lane := range []string{"meters", "written"} {
		if before := w.seenIn(lane); !eventually(func() bool { return !maps.Equal(w.seenIn(lane), before) }) {
			w.t.Fatalf("%s has no more events", lane)
		}
	}
}

func (w *town) sync(node nodeStatus, lane string) map[string]int {
	lanes := w.dial(node)
	defer lanes.Close()
	link, err := downlink.OpenMap[string, int](w.t.Context(), lanes, "/town", lane)
	check(w.t, err)
	entries, err := link.Entries()
	check(w.t, err)
	held := map[string]int{}
	for _, entry := range entries {
		held[entry.Key] = entry.Value
	}
	return held
}

func (w *town) wantAllThatWasSeen() {
	w.t.Helper()
	for _, lane := range []string{"meters", "written"} {
		for _, node := range w.nodes {
			seen := w.seenIn(lane)
			held := w.sync(node, lane)
			for key, value := range seen {
				if held[key] < value {
					w.t.Fatalf("node %d has %d for %s in %s, after an event with %d", node.ID, held[key], key, lane, value)
				}
			}
		}
	}
}

// latest returns each key's last number in a topic, and checks that none repeats or goes back.
func (w *town) latest(topic string) map[string]int {
	w.t.Helper()
	latest := map[string]int{}
	for line := range strings.Lines(w.run("consume", topic, "-Bd", "-F", "{{key}}={{value}}")) {
		if key, value, _ := strings.Cut(strings.TrimSpace(line), "="); !strings.HasPrefix(key, "#") {
			n, err := strconv.Atoi(value)
			if check(w.t, err); n <= latest[key] {
				w.t.Fatalf("%s has %d after %d for %s", topic, n, latest[key], key)
			}
			latest[key] = n
		}
	}
	return latest
}

func (w *town) wantRecount() {
	w.t.Helper()
	want, total := map[string]int{}, 0
	for key, n := range w.latest("readings") {
		want["/meter/"+key], total = n, total+n
	}
	if !eventually(func() bool { return maps.Equal(w.seenIn("meters"), want) }) {
		w.t.Fatalf("the join has %v, and a recount %v", w.seenIn("meters"), want)
	}
	for _, node := range w.nodes {
		link, err := downlink.OpenValue[int](w.t.Context(), w.dial(node), "/town", "total")
		check(w.t, err)
		if got, _, err := link.Get(); got != total {
			w.t.Errorf("node %d has a total of %d, %v; a recount gives %d", node.ID, got, err, total)
		}
	}
	w.latest("agent.meter")
}

func (w *town) feedsNode() int {
	feed, err := w.client.Admin().Task(w.t.Context(), deploy.FeedKind, "meter.latest")
	check(w.t, err)
	return feed.Node
}

func TestInteropLanesOutliveTheKillOfEachNodeAndOfAll(t *testing.T) {
	t.Parallel()
	w := startTown(t)
	for _, doomed := range append(slices.Collect(slices.Chunk(w.nodes, 1)), w.nodes) {
		w.awaitEvents()
		running := w.status().Nodes
		for _, node := range doomed {
			check(t, syscall.Kill(running[node.ID-1].PID, syscall.SIGKILL))
			wantGone(t, node)
		}
		if len(doomed) == 1 {
			w.awaitEvents()
		}
		w.run("cluster", "resume")
		w.wantAllThatWasSeen()
		w.awaitHealth()
	}
	w.stopWriting()
	w.wantRecount()
}

func TestInteropAPausedFeedChangesNothingWhenItWakes(t *testing.T) {
	t.Parallel()
	w := startTown(t)
	w.awaitEvents()
	paused := w.nodes[w.feedsNode()-1]
	check(t, syscall.Kill(paused.PID, syscall.SIGSTOP))
	if !eventually(func() bool { return w.feedsNode() != paused.ID }) {
		t.Fatal("the feed has no successor")
	}
	w.stopWriting()
	var before map[string]int
	if want := len(w.latest("readings")); !eventually(func() bool {
		before = w.latest("agent.meter")
		return len(before) == want && slices.Equal(slices.Sorted(maps.Values(before)), slices.Sorted(maps.Values(w.latest("readings"))))
	}) {
		t.Fatal("the successor does not catch up")
	}

	check(t, syscall.Kill(paused.PID, syscall.SIGCONT))
	w.awaitHealth()
	w.wantRecount()
	if after := w.latest("agent.meter"); !maps.Equal(after, before) {
		t.Errorf("the lanes went from %v to %v", before, after)
	}
}
