package state_test

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/agent/spec"
	"github.com/leatstream/leat/internal/agent/state"
	"github.com/leatstream/leat/internal/agent/warp"
)

const town = `
name: city
node: /city
lanes:
  cart: {type: map, from: {node: /unit/0, lane: cart}}
  carts: {type: join, from: {node: /unit/:id, lane: cart}}
  units: {type: join, from: {node: /unit/:id, lane: latest}}
  sum: {type: value, from: {lane: units}, reduce: sum}
  count: {type: value, from: {lane: units}, reduce: count}
  min: {type: value, from: {lane: units}, reduce: min}
  max: {type: value, from: {lane: units}, reduce: max}
  mean: {type: value, from: {lane: units}, reduce: mean}
---
name: unit
node: /unit/:id
lanes:
  publish: {type: command, topic: events}
  cart: {type: map}
  latest: {type: value}
  copy: {type: value, from: {lane: latest}}
`

func newStore(tb testing.TB, file string) *state.Store {
	tb.Helper()
	s := new(state.Store)
	if err := s.Define(must(spec.Parse([]byte(file)))...); err != nil {
		tb.Fatal(err)
	}
	return s
}

// records makes one of each KEY=VALUE, and a tombstone of each KEY.
func records(lines ...string) (all []client.Record) {
	for _, line := range lines {
		key, value, found := strings.Cut(line, "=")
		if all = append(all, client.Record{Key: []byte(key)}); found {
			all[len(all)-1].Value = []byte(value)
		}
	}
	return all
}

func expect[T any](t testing.TB, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func TestRecordsKeepTheirFormat(t *testing.T) {
	writes := []state.Write{
		{Node: "/unit/0", Lane: "latest", Value: "{a:1}"},
		{Node: "/unit/0", Lane: "latest"},
		{Node: "/unit/0", Lane: "cart", Keyed: true, Key: `"a b"`, Value: "2"},
		{Node: "/unit/0", Lane: "cart", Keyed: true},
		{Node: "/unit/0", Lane: "cart", Keyed: true, Key: "7", Value: "2", Remove: true},
	}
	for i, want := range records("/unit/0 latest={a:1}", "/unit/0 latest", `/unit/0 cart "a b"=2`, "/unit/0 cart =", "/unit/0 cart 7") {
		expect(t, writes[i].Record(), want)
	}
}

func TestRecordsThatDoNotFitAreSkipped(t *testing.T) {
	s := newStore(t, town)
	misfits := records(
		"=1", "/unit/0=1", "unit/0 latest=1", "/unit/%30 latest=1", "/unit/0/1 latest=1", "/city latest=1", "/unit/0 absent=1",
		"/unit/0 publish=1", "/unit/0 copy=1", "/unit/0 latest k=1", "/unit/0 cart=1", `/unit/0 cart "k"=1`, "/unit/0 cart 1.0=1",
		"/unit/0 cart {=1", "/unit/0 latest={", "/unit/"+strings.Repeat("x", spec.MaxURIBytes)+" latest=1",
	)
	expect(t, s.Apply("unit", append(misfits, records("#a feed's place=1")...)), len(misfits))
	expect(t, s.Rebuild("unit").Apply(misfits), len(misfits))
	expect(t, s.Apply("city", records("/city sum=1", "/city units k=1")), 2)
	expect(t, s.Cells(), 0)
}

func TestADroppedJoinLeavesNothingInItsSource(t *testing.T) {
	const city = `{name: %s, node: /%[1]s, lanes: {all: {type: join, from: {node: "/unit/:id", lane: latest}}}}`
	s := newStore(t, `{name: unit, node: "/unit/:id", lanes: {latest: {type: value}}}`+fmt.Sprintf("\n---\n"+city, "a")+fmt.Sprintf("\n---\n"+city, "b"))
	s.Apply("unit", records("/unit/1 latest=1", "/unit/2 latest=2"))
	s.Drop("b")
	s.Apply("unit", records("/unit/1 latest=3"))
	all, err := s.Snapshot("/a", "all")
	expect(t, err, nil)
	expect(t, maps.Collect(all.Entries), map[string]string{`"/unit/1"`: "3", `"/unit/2"`: "2"})
	s.Drop("a")
	expect(t, s.Cells(), 2)
}

func FuzzCompactionChangesNoLane(f *testing.F) {
	f.Add("/unit/0 latest=1\n/unit/0 latest={\n/unit/1 latest= 1.50 \n/unit/0 cart k=1\n/unit/0 cart k=)")
	f.Add("/unit/0 cart k=1\n/unit/0 cart \"k\"=2\n/unit/%30 cart k=3\n/unit/0 cart k\n/unit/0 cart =\n/unit/0 cart {a:}=[x]")
	f.Fuzz(func(t *testing.T, topic string) {
		all := records(strings.Split(topic, "\n")...)
		latest := map[string]client.Record{}
		for _, r := range all {
			latest[string(r.Key)] = r
		}
		maps.DeleteFunc(latest, func(_ string, r client.Record) bool { return r.Value == nil })
		whole, compacted := newStore(t, town), newStore(t, town)
		whole.Apply("unit", all)
		compacted.Apply("unit", slices.Collect(maps.Values(latest)))
		for _, lane := range []string{"carts", "units", "sum", "min", "mean"} {
			expect(t, contentOf(must(compacted.Snapshot("/city", lane))), contentOf(must(whole.Snapshot("/city", lane))))
		}
	})
}

func TestReductions(t *testing.T) {
	nines := strings.Repeat("9", 400)
	for _, c := range []struct{ members, sumCountMinMaxMean string }{
		{"", "0 0   "},
		{"word true {1}", "0 3   "},
		{`0.1 0.2 "5"`, "0.3 3 0.1 0.2 0.15"},
		{"1e30 1 -1e30", "1 3 -1000000000000000000000000000000 1000000000000000000000000000000 0.3333333333333333"},
		{"9007199254740993", "9007199254740993 1 9007199254740993 9007199254740993 9007199254740993"},
		{"1.00000000000000000002 1 1.00000000000000000001 1", "4.00000000000000000003 4 1 1.00000000000000000002 1.0000000000000000000075"},
		{"-0.5 0.50 9 10", "19 4 -0.5 10 4.75"},
		{nines + " " + nines, fmt.Sprintf(`"1%s8" 2 %s %[2]s %[2]s`, nines[1:], nines)},
	} {
		s := newStore(t, town)
		s.Apply("unit", records("/unit/gone latest=1e-300", "/unit/0 latest=1e300"))
		s.Apply("unit", records("/unit/gone latest", "/unit/0 latest"))
		for i, member := range strings.Fields(c.members) {
			s.Apply("unit", records(fmt.Sprintf("/unit/%d latest=%s", i, member)))
		}
		var got []string
		for _, lane := range []string{"sum", "count", "min", "max", "mean"} {
			got = append(got, must(s.Snapshot("/city", lane)).Value)
		}
		expect(t, strings.Join(got, " "), c.sumCountMinMaxMean)
	}
}

func TestJoinOfMapsTellsKeysApart(t *testing.T) {
	s := newStore(t, town)
	s.Apply("unit", records("/unit/0 cart milk=1", "/unit/0 cart 7=2", `/unit/0 cart "7"=3`, "/unit/1 cart milk=4"))
	expect(t, contentOf(must(s.Snapshot("/city", "carts"))), content{`"/unit/0/milk"`: "1", `"/unit/0#7"`: "2", `"/unit/0/7"`: "3", `"/unit/1/milk"`: "4"})
}

func TestClearDropAndTakeGoByKeyOrder(t *testing.T) {
	s := newStore(t, town)
	s.Apply("unit", records("/unit/0 cart true=1", "/unit/0 cart 10=1", "/unit/0 cart 9=1", "/unit/0 cart a=1", "/unit/0 cart B=1"))
	cart := must(s.Snapshot("/unit/0", "cart"))
	s.Apply("unit", records("/unit/0 cart a", "/unit/0 cart c=1")) // too late for the snapshot
	for want, change := range map[string]warp.Change{
		"B a 9 10 true": {Op: warp.Clear}, "B a": {Op: warp.Drop, N: 2}, "9 10 true": {Op: warp.Take, N: 2}, "": {Op: warp.Take, N: 9},
	} {
		expect(t, strings.Join(slices.Collect(cart.Removed(change)), " "), want)
	}
}

func TestAJoinsSnapshotDoesNotChange(t *testing.T) {
	s := newStore(t, town)
	var snapshots []state.Snapshot
	for _, value := range []string{"1", "2", "3"} {
		s.Apply("unit", records("/unit/0 latest=0", "/unit/0 latest="+value))
		snapshots = append(snapshots, must(s.Snapshot("/city", "units")))
	}
	for i, snapshot := range snapshots {
		expect(t, contentOf(snapshot), content{`"/unit/0"`: fmt.Sprint(i + 1)})
	}
}

func TestFind(t *testing.T) {
	s := newStore(t, town)
	at := must(s.Find("unit/%41", "publish"))
	expect(t, []string{at.Type.Name, at.Lane.Topic, at.Node, at.Origin}, []string{"unit", "events", "/unit/A", ""})
	expect(t, must(s.Find("/city", "sum")).Origin, "unit")
	if _, err := s.Find("/unit", "cart"); !errors.Is(err, state.ErrNoNode) {
		t.Errorf("a missing node gave %v", err)
	}
	if _, err := s.Snapshot("/unit/0", "absent"); !errors.Is(err, state.ErrNoLane) {
		t.Errorf("a missing lane gave %v", err)
	}
}

func TestTypesThatDoNotFitChangeNothing(t *testing.T) {
	s := newStore(t, town)
	err := s.Define(must(spec.Parse([]byte("{name: a, node: /a, lanes: {v: {type: value}}}\n---\n{name: b, node: /unit/1, lanes: {v: {type: value}}}")))...)
	if _, findErr := s.Find("/a", "v"); err == nil || findErr == nil {
		t.Errorf("Define gave %v, and then Find %v", err, findErr)
	}
}

// BenchmarkApply folds updates through a join and into a reduction.
func BenchmarkApply(b *testing.B) {
	const join = `latest: {type: value}, all: {type: join, from: {node: "/unit/:other", lane: latest}}`
	for _, shape := range []struct{ name, lanes, reduction, update string }{
		{"join/sum", join, "sum", "/unit/%d latest=%d.5"},
		{"join/max", join, "max", "/unit/%d latest=%d.5"},
		{"map/sum", "all: {type: map}", "sum", "/unit/0 all k%d=%d.5"},
	} {
		for _, members := range []int{100, 10_000, 1_000_000} {
			b.Run(fmt.Sprint(shape.name, "/", members), func(b *testing.B) {
				s := newStore(b, `{name: unit, node: "/unit/:id", lanes: {`+shape.lanes+`, total: {type: value, from: {lane: all}, reduce: `+shape.reduction+`}}}`)
				var updates []client.Record
				for i := range 2 * max(members, 1000) {
					updates = append(updates, records(fmt.Sprintf(shape.update, i*7919%members, i))...)
				}
				expect(b, s.Apply("unit", updates), 0)
				done := 0
				for ; b.Loop(); done += 500 {
					s.Apply("unit", updates[done%len(updates):][:500])
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(done), "ns/update")
			})
		}
	}
}
