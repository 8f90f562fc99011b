package state_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/agent/spec"
)

// numbered makes a record of a format for each number below n.
func numbered(n int, format string) (all []client.Record) {
	for i := range n {
		all = append(all, records(fmt.Sprintf(format, i))...)
	}
	return all
}

func TestNeitherAClearNorARebuildOverflowsAQueue(t *testing.T) {
	const limit, keys = 1000, 300
	s := newStore(t, town)
	q := s.NewQueue(limit)
	check(t, q.Link("/city", "carts"))
	drain(q)

	r := s.Rebuild("unit")
	r.Apply(numbered(keys, "/unit/0 cart %d=1"))
	r.Commit()
	expect(t, q.Bytes() > limit, true) // the node's budget still sees them
	expect(t, len(drain(q)), keys)

	s.Apply("unit", numbered(keys, "/unit/0 cart %d"))
	expect(t, len(drain(q)), keys)
	expect(t, q.Bytes(), 0)
	check(t, q.Err())
}

func TestAQueueCountsWhatOnlyItsSnapshotKeeps(t *testing.T) {
	const keys, size = 10, 10_000
	s := newStore(t, town)
	large := numbered(keys, "/unit/0 cart %d="+strings.Repeat("x", size))
	s.Apply("unit", large)
	q := s.NewQueue(size)
	check(t, q.Sync("/unit/0", "cart"))
	expect(t, q.Bytes()/size, 0)
	for range 2 {
		s.Apply("unit", numbered(keys, "/unit/0 cart %d=1"))
		expect(t, q.Bytes()/size, keys)
	}
	expect(t, len(drain(q)), 2*keys+2)
	expect(t, q.Bytes(), 0)

	s.Apply("unit", large[:1])
	drain(q)
	s.Apply("unit", records("/unit/0 cart 0=1"))
	expect(t, q.Bytes()/size, 0)
}

func TestAQueueCountsLongURIs(t *testing.T) {
	q, node := newStore(t, town).NewQueue(1<<20), "/unit/"+strings.Repeat("%41", 1000)
	check(t, q.Link(node, "latest"))
	drain(q)
	expect(t, q.Bytes() > 3*len(node), true)
	q.Unlink(node, "latest")
	drain(q)
	expect(t, q.Bytes(), 0)
}

// If each link were told of each update, this would be 400 million steps under the store's lock.
func TestManyLinksToAHotKeyDoNotHoldUpTheFold(t *testing.T) {
	const links, updates = 4_000, 50_000
	s := newStore(t, `{name: unit, node: "/unit/:id", lanes: {v: {type: value}, m: {type: map},
		firstV: {type: value, from: {node: /unit/0, lane: v}}, firstM: {type: map, from: {node: /unit/0, lane: m}}}}`)
	s.Apply("unit", records("/unit/0 m old=1"))
	q := s.NewQueue(1 << 30)
	for i := range links {
		check(t, q.Link(fmt.Sprint("/unit/", i), "firstV"), q.Link(fmt.Sprint("/unit/", i), "firstM"))
	}
	drain(q)
	s.Apply("unit", records("/unit/0 m brief=1", "/unit/0 m old=2", "/unit/0 m brief", "/unit/0 m old"))
	s.Apply("unit", slices.Concat(numbered(updates, "/unit/0 m k=%d"), numbered(updates, "/unit/0 v=%d")))
	messages := drain(q)
	expect(t, len(messages), 3*links)
	expect(t, slices.DeleteFunc(messages, func(m string) bool { return !strings.Contains(m, `"/unit/7"`) }), []string{
		`@event(node:"/unit/7",lane:firstM)@remove(key:old)`, `@event(node:"/unit/7",lane:firstM)@update(key:k)49999`, `@event(node:"/unit/7",lane:firstV)49999`,
	})
}

func TestAJoinThatIsDefinedAmidWritesAndLinksCountsEachOnce(t *testing.T) {
	const keys = 5000
	s := newStore(t, town)
	s.Apply("unit", numbered(keys, "/unit/%d cart k=1"))
	var others sync.WaitGroup
	others.Go(func() { s.Apply("unit", numbered(keys, "/unit/%d cart k=2")) })
	others.Go(func() {
		q := s.NewQueue(1 << 30)
		defer q.Close()
		for i := range keys {
			_ = q.Sync(fmt.Sprint("/unit/", 2*i), "cart")
		}
	})
	check(t, s.Define(must(spec.Parse([]byte(`{name: late, node: /late, lanes: {
		all: {type: join, from: {node: "/unit/:id", lane: cart}}, sum: {type: value, from: {lane: all}, reduce: sum}}}`)))...))
	others.Wait()
	expect(t, must(s.Snapshot("/late", "sum")).Value, fmt.Sprint(2*keys))
}
