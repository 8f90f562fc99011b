package state_test

import (
	"flag"
	"fmt"
	"maps"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/agent/recon"
	"github.com/leatstream/leat/internal/agent/spec"
	"github.com/leatstream/leat/internal/agent/state"
	"github.com/leatstream/leat/internal/agent/warp"
)

// The same cases run each time, unless -rapid.seed says otherwise.
func init() { _ = flag.Set("rapid.seed", "1") }

var (
	someKeys   = []string{"k", `"two \" words"`, "7", `"7"`, "10", "true", "{1}", ""}
	someValues = []string{
		"1", "-1", "0", "0.1", "0.2", "-2.55", "9223372036854775807", "9223372036854775806", "123456789012345678901234567890",
		must(recon.Number("1e308")).Text(), must(recon.Number("-5e-324")).Text(), `"5"`, "word", "{}", "{1}", "@P{x:1}", "",
	}
	somePatterns = []string{"/base/:x/:y", "/one/:x", "/two/:y/:x", "/top"}
)

// drawTypes adds lanes at random to each type in turn, and keeps those that pass the checks.
func drawTypes(t *rapid.T) (all []spec.Type) {
	for i, pattern := range somePatterns {
		text := fmt.Sprintf("name: t%d\nnode: %s\nlanes:\n  v: {type: value}\n  m: {type: map}\n", i, pattern)
		all = append(all, must(spec.Parse([]byte(text)))[0])
		for n := range 8 {
			origin := pick(t, all)
			node := ""
			for _, s := range origin.Node {
				if s.Param {
					s.Text = pick(t, []string{":x", ":y", ":p", ":q", "a"})
				}
				node += "/" + s.Text
			}
			source := origin.Lanes[len(origin.Lanes)-1-rapid.IntRange(0, len(origin.Lanes)-1).Draw(t, "")]
			kinds := []string{"join", "value"}
			if source.Kind.Keyed() {
				kinds = []string{"value, reduce: " + pick(t, []string{"sum", "min", "mean", "count", "max"}), "join", "map"}
			}
			longer := text + fmt.Sprintf("  d%d: {type: %s, from: {node: %s, lane: %s}}\n", n, pick(t, kinds), node, source.Name)
			if parsed, err := spec.Parse([]byte(longer)); err == nil && spec.Check(append(all[:i:i], parsed...)) == nil {
				text, all[i] = longer, parsed[0]
			}
		}
		t.Log(text)
	}
	return all
}

func pick[T any](t *rapid.T, from []T) T { return from[rapid.IntRange(0, len(from)-1).Draw(t, "")] }

func drawWrites(t *rapid.T, of spec.Type) []state.Write {
	return rapid.SliceOfN(rapid.Custom(func(t *rapid.T) state.Write {
		w := state.Write{Node: pick(t, nodes(of.Node, nil, written)), Lane: "v", Value: pick(t, someValues)}
		if w.Keyed = rapid.Bool().Draw(t, ""); w.Keyed {
			w.Lane, w.Key = "m", pick(t, someKeys)
		}
		w.Remove = pick(t, []bool{false, false, true})
		return w
	}), 1, 20).Draw(t, "writes")
}

// A world is a store, its model, and a client that keeps copies of the lanes that it has synced.
type world struct {
	model
	all    []spec.Type
	store  state.Store
	queue  *state.Queue
	linked map[[2]string]bool
	copies map[[2]string]content
	// lastKey has the lanes whose first sync is under way.
	lastKey map[[2]string]*recon.Value
}

func (w *world) define(t *rapid.T) {
	if n := len(w.types); n < len(w.all) {
		if err := w.store.Define(w.all[n]); err != nil {
			t.Fatal(err)
		}
		w.types = w.all[:n+1]
	}
}

func (w *world) drop(t *rapid.T) {
	if len(w.types) == 1 {
		t.Skip()
	}
	last := w.types[len(w.types)-1]
	w.store.Drop(last.Name)
	w.types = w.types[:len(w.types)-1]
	maps.DeleteFunc(w.stored, func(at [2]string, _ content) bool { return last.Node.Matches(at[0]) })
	maps.DeleteFunc(w.linked, func(at [2]string, _ bool) bool { return last.Node.Matches(at[0]) })
}

func (w *world) records(t *rapid.T, of spec.Type) (records []client.Record) {
	for _, write := range drawWrites(t, of) {
		w.write(write)
		records = append(records, write.Record())
	}
	return records
}

func (w *world) apply(t *rapid.T) {
	of := pick(t, w.types)
	if skipped := w.store.Apply(of.Name, w.records(t, of)); skipped > 0 {
		t.Fatalf("%d records were skipped", skipped)
	}
}

func (w *world) rebuild(t *rapid.T) {
	of := pick(t, w.types)
	maps.DeleteFunc(w.stored, func(at [2]string, _ content) bool { return of.Node.Matches(at[0]) })
	r := w.store.Rebuild(of.Name)
	r.Apply(w.records(t, of))
	r.Commit()
}

func (w *world) sync(t *rapid.T) {
	of := pick(t, w.types)
	node := pick(t, nodes(of.Node, nil, everyID))
	for _, l := range of.Lanes {
		if err := w.queue.Sync(node, l.Name); err != nil {
			t.Fatal(err)
		}
		w.linked[[2]string{node, l.Name}] = true
	}
}

func (w *world) unlink(t *rapid.T) {
	of := pick(t, w.types)
	at := [2]string{pick(t, nodes(of.Node, nil, everyID)), pick(t, of.Lanes).Name}
	if was := w.queue.Unlink(at[0], at[1]); was != w.linked[at] {
		t.Fatalf("Unlink of %v = %v", at, was)
	}
	delete(w.linked, at)
}

// read takes up to n messages, as a client that may stop at any point.
func (w *world) read(t *rapid.T, n int) {
	for range n {
		message, ok := w.queue.Next(nil)
		if !ok {
			return
		}
		e := must(warp.Parse(message))
		at := [2]string{e.Node, e.Lane}
		if _, isLinked := w.copies[at]; isLinked == (e.Tag == warp.Linked) {
			t.Fatalf("%s came out of turn", message)
		}
		switch e.Tag {
		case warp.Linked:
			w.copies[at], w.lastKey[at] = content{}, nil
		case warp.Unlinked:
			delete(w.copies, at)
		case warp.Synced:
			delete(w.lastKey, at)
		default:
			w.event(t, at, e.Body)
		}
	}
}

func (w *world) event(t *rapid.T, at [2]string, body recon.Value) {
	change, keyed := warp.ParseChange(body)
	key := change.Key.String()
	if last, inFirstSync := w.lastKey[at]; inFirstSync {
		if change.Op == warp.Remove || last != nil && recon.Compare(*last, change.Key) >= 0 {
			t.Fatalf("%v: %s is no part of a snapshot in key order", at, body)
		}
		w.lastKey[at] = &change.Key
	}
	switch _, has := w.copies[at][key]; {
	case change.Op == warp.Remove && !has:
		t.Fatalf("%v: %s removes what the client does not have", at, body)
	case change.Op == warp.Remove, body.Kind() == recon.KindAbsent:
		delete(w.copies[at], key)
	case keyed:
		w.copies[at][key] = change.Value.String()
	default:
		w.copies[at][""] = body.String()
	}
}

func (w *world) compare(t *rapid.T) {
	w.read(t, 1<<30)
	if len(w.copies) != len(w.linked) || w.queue.Bytes() != 0 {
		t.Fatalf("the client has %d links, not %d, and %d bytes are queued", len(w.copies), len(w.linked), w.queue.Bytes())
	}
	for _, of := range w.types {
		for _, node := range nodes(of.Node, nil, everyID) {
			for _, l := range of.Lanes {
				_, want, _ := w.lane(node, l.Name)
				if got := contentOf(must(w.store.Snapshot(node, l.Name))); !maps.Equal(got, want) {
					t.Fatalf("%s %s = %v, want %v", node, l.Name, got, want)
				}
				if got, ok := w.copies[[2]string{node, l.Name}]; ok && !maps.Equal(got, want) {
					t.Fatalf("the client's %s %s = %v, want %v", node, l.Name, got, want)
				}
			}
		}
	}
}

func contentOf(s state.Snapshot) content {
	if s.Value != "" {
		return content{"": s.Value}
	}
	return maps.Collect(s.Entries)
}

func TestLanesAndLinksAgreeWithAModel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := &world{all: drawTypes(t), linked: map[[2]string]bool{}, copies: map[[2]string]content{}, lastKey: map[[2]string]*recon.Value{}}
		w.stored, w.queue = map[[2]string]content{}, w.store.NewQueue(1<<30)
		w.define(t)
		t.Repeat(map[string]func(*rapid.T){
			"apply": w.apply, "apply more": w.apply, "define": w.define, "define more": w.define, "drop": w.drop,
			"rebuild": w.rebuild, "sync": w.sync, "unlink": w.unlink,
			"read": func(t *rapid.T) { w.read(t, rapid.IntRange(1, 40).Draw(t, "")) },
		})
		w.compare(t)

		w.queue.Close()
		for _, of := range slices.Backward(w.types) {
			w.store.Rebuild(of.Name).Commit()
		}
		if cells := w.store.Cells(); cells != 0 {
			t.Fatalf("%d cells outlive their content and links", cells)
		}
	})
}
