package state_test

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/leatstream/leat/internal/agent/state"
	"github.com/leatstream/leat/internal/agent/warp"
)

func drain(q *state.Queue) (messages []string) {
	for {
		message, ok := q.Next(nil)
		if !ok {
			return messages
		}
		messages = append(messages, string(message))
	}
}

// expectMessages has … stand for the headers.
func expectMessages(t *testing.T, q *state.Queue, headers string, want ...string) {
	t.Helper()
	for i := range want {
		want[i] = strings.Replace(want[i], "…", "("+headers+")", 1)
	}
	expect(t, drain(q), want)
}

func check(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func TestLifeOfALink(t *testing.T) {
	const node, headers = "unit/%30", `node:"unit/%30",lane:latest`
	s := newStore(t, town)
	q := s.NewQueue(1 << 20)
	check(t, q.Link(node, "latest"), q.Link(node, "latest"), q.Sync(node, "latest"))
	expectMessages(t, q, headers, "@linked…", "@linked…", "@event…", "@synced…")
	for range 2 { // the same value is an event again
		s.Apply("unit", records("/unit/0 latest=1", "/unit/0 latest={ 2.0 }", "/unit/1 latest=3"))
		expectMessages(t, q, headers, "@event…{{2}}")
	}
	values, links := s.Usage("unit")
	expect(t, []int{values, links}, []int{2, 1})
	expect(t, []bool{q.Unlink(node, "latest"), q.Unlink(node, "latest")}, []bool{true, false})
	s.Apply("unit", records("/unit/0 latest=4"))
	expectMessages(t, q, headers, "@unlinked…")

	q.Close()
	if err := q.Sync(node, "latest"); !errors.Is(err, state.ErrClosed) {
		t.Errorf("a closed queue's Sync gave %v", err)
	}
}

func TestUpdatesCollapseButNotAcrossASync(t *testing.T) {
	s := newStore(t, town)
	q := s.NewQueue(1 << 20)
	s.Apply("unit", records("/unit/0 cart old=1"))
	check(t, q.Link("/city", "cart"))
	s.Apply("unit", records("/unit/0 cart a=1", "/unit/0 cart brief=1", "/unit/0 cart old=2", "/unit/0 cart a=2", "/unit/0 cart brief", "/unit/0 cart old"))
	check(t, q.Sync("/city", "cart"))
	s.Apply("unit", records("/unit/0 cart a=3", "/unit/0 cart absent"))
	expectMessages(t, q, `node:"/city",lane:cart`,
		"@linked…", "@event…@update(key:a)2", "@event…@remove(key:old)", "@event…@update(key:a)2", "@synced…", "@event…@update(key:a)3")
}

func TestReductionsAndRebuildsTellOnlyOfDifferences(t *testing.T) {
	s := newStore(t, town)
	units, sum := s.NewQueue(1<<20), s.NewQueue(1<<20)
	s.Apply("unit", records("/unit/same latest=1", "/unit/gone latest=2", "/unit/0 cart same=1"))
	check(t, units.Link("/city", "units"), units.Link("/city", "cart"), sum.Link("/city", "sum"))
	drain(units)
	r := s.Rebuild("unit")
	r.Apply(records("/unit/new latest=2", "/unit/same latest=1", "/unit/0 cart same=1"))
	expectMessages(t, units, "")
	r.Commit()
	expectMessages(t, units, `node:"/city",lane:units`, `@event…@remove(key:"/unit/gone")`, `@event…@update(key:"/unit/new")2`)
	expectMessages(t, sum, `node:"/city",lane:sum`, "@linked…")
}

func TestCommandsNeverCollapse(t *testing.T) {
	s := newStore(t, town)
	q := s.NewQueue(1 << 20)
	check(t, q.Sync("/unit/0", "publish"))
	for _, node := range []string{"/unit/0", "/unit/1", "/nowhere", "/unit/0"} {
		s.Announce(node, "publish", "hello")
	}
	expectMessages(t, q, `node:"/unit/0",lane:publish`, "@linked…", "@synced…", "@event…hello", "@event…hello")
}

func TestDroppingATypeEndsItsFollowersLinks(t *testing.T) {
	s := newStore(t, town)
	q := s.NewQueue(1 << 20)
	check(t, q.Link("/city", "cart"))
	expect(t, s.Drop("unit"), []string{"city", "unit"})
	expectMessages(t, q, `node:"/city",lane:cart`, "@linked…", "@unlinked…@nodeNotFound")
}

func TestOnlyTheClientThatLagsOverflows(t *testing.T) {
	const limit, keys = 1000, 300
	s := newStore(t, town)
	stalled, collapsing, prompt := s.NewQueue(limit), s.NewQueue(limit), s.NewQueue(limit)
	check(t, stalled.Link("/city", "units"), collapsing.Link("/city", "sum"), prompt.Link("/city", "units"))
	for i := range keys {
		drain(prompt)
		s.Apply("unit", records(fmt.Sprintf("/unit/%d latest=1", i)))
		if stalled.Bytes() > 2*limit {
			t.Fatalf("a queue holds %d bytes", stalled.Bytes())
		}
	}
	<-stalled.Done()
	if !errors.Is(stalled.Err(), state.ErrOverflow) || drain(stalled) != nil {
		t.Errorf("the stalled queue's error is %v", stalled.Err())
	}
	expectMessages(t, collapsing, `node:"/city",lane:sum`, "@linked…", "@event…300")

	// Neither a snapshot nor a single value is too large for a client that keeps up.
	drain(prompt)
	check(t, prompt.Sync("/city", "units"))
	s.Apply("unit", records("/unit/0 latest="+strings.Repeat("x", 2*limit)))
	expect(t, len(drain(prompt)), keys+2)
	check(t, prompt.Err())
}

func TestNothingIsMissedOrDoubledAtTheSeam(t *testing.T) {
	const keys = 2000
	s := newStore(t, town)
	var clients sync.WaitGroup
	for i := range keys {
		if i%400 == 0 {
			clients.Go(func() { expect(t, watchKeys(s, keys), keys) })
		}
		s.Apply("unit", records(fmt.Sprintf("/unit/0 cart %d=1", i)))
	}
	clients.Wait()
}

// watchKeys returns how many of the keys 0, 1, 2 and so on came in turn.
func watchKeys(s *state.Store, keys int) (seen int) {
	q := s.NewQueue(1 << 20)
	defer q.Close()
	if q.Sync("/city", "cart") != nil {
		return 0
	}
	for seen < keys {
		<-q.Ready()
		for _, message := range drain(q) {
			if change, ok := warp.ParseChange(must(warp.Parse(message)).Body); ok {
				if change.Key.Text() != fmt.Sprint(seen) {
					return seen
				}
				seen++
			}
		}
	}
	return seen
}
