//go:build !race

// When a member's address changes, raft 1.7.3 rewrites its ID with the same value while
// updateLastAppended reads that without the lock. It does no harm, but the race detector
// sees it, so .ci/run has this test run without.

package store_test

import (
	"testing"

	"github.com/leatstream/leat/sc/store"
)

func TestMembersAreFoundAtNewAddresses(t *testing.T) {
	g := newGroup(t)
	a, b := g.start(1), g.start(2)
	a.move()
	g.add(b, a)
	g.until("the joiner knows where the founder is", func() bool {
		leader, _, _ := b.Leader()
		return leader == a.identity(true)
	})
	g.add(a, a, b)

	b.move() // nothing can commit until it is found
	g.add(b, a, b)
	a.stop()
	a.start()
	equal(t, a.Members(), []store.Member{a.identity(true), b.identity(true)})
}
