package policy_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/sc/policy"
)

// A churn is a group under random changes, checked after each.
type churn struct {
	reader
	random     *rand.Rand
	members    []string
	partitions int
	steps      uint64
	holdings   map[int32]holding
}

type holding struct {
	member string
	*leatv1.Grant
}

func TestAGroupSettlesEvenlyAndMovesLittle(t *testing.T) { // G1, G4
	for seed := range uint64(12) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { takeChurn(t, seed) })
	}
}

func takeChurn(t *testing.T, seed uint64) {
	c := &churn{random: rand.New(rand.NewPCG(seed, 0))}
	c.partitions = 1 + c.random.IntN(20)
	c.reader = newReader(t, int32(c.partitions))
	c.add()
	for range 3 {
		for range 12 {
			[]func(){c.add, c.add, c.drop, c.releaseOne, c.releaseOne, c.widen}[c.random.IntN(6)]()
		}
		c.settle()
		equal(t, c.moves(c.add), c.partitions/len(c.members))
		leaver := c.members[c.random.IntN(len(c.members))]
		had := len(c.grants(leaver))
		equal(t, c.moves(func() { c.remove(leaver) }), had)
		equal(t, c.moves(c.widen), 0)
	}
}

func (c *churn) add() {
	id := fmt.Sprint("m", c.steps)
	must(c.t, c.enter(id, &joining{Group: true}))
	c.members = append(c.members, id)
	c.check(-1)
}

func (c *churn) drop() {
	if len(c.members) > 1 {
		c.remove(c.members[c.random.IntN(len(c.members))])
	}
}

func (c *churn) remove(id string) {
	c.exit(id)
	c.members = slices.DeleteFunc(c.members, func(other string) bool { return other == id })
	c.check(-1)
}

func (c *churn) widen() {
	c.grow(1)
	c.partitions++
	c.check(-1)
}

func (c *churn) revoked() []int32 {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(c.holdings)), func(index int32) bool { return !c.holdings[index].GetRevoked() })
}

func (c *churn) releaseOne() {
	if revoked := c.revoked(); len(revoked) > 0 {
		h := c.holdings[revoked[c.random.IntN(len(revoked))]]
		equal(c.t, c.commit(h.member, c.steps, at(h.Grant, 1)), nil)
		c.check(h.GetPartition())
	}
}

// check requires one holder for each partition, and the one it had unless that one has
// released it or gone.
func (c *churn) check(released int32) {
	c.steps++
	shares, _ := policy.Shares(c.View(), c.ref)
	holdings := map[int32]holding{}
	for id, share := range shares {
		for _, grant := range share.GetGrants() {
			if other, twice := holdings[grant.GetPartition()]; twice {
				c.t.Fatalf("%s and %s both hold %v", id, other.member, grant)
			}
			holdings[grant.GetPartition()] = holding{id, grant}
		}
	}
	equal(c.t, len(holdings), c.partitions)
	for index, was := range c.holdings {
		is, free := holdings[index], index == released || shares[was.member] == nil
		kept := is.member == was.member && is.GetGeneration() == was.GetGeneration() && (is.GetRevoked() || !was.GetRevoked())
		if free && is.GetGeneration() <= was.GetGeneration() || !free && !kept {
			c.t.Fatalf("partition %d went from %s's %v to %s's %v", index, was.member, was.Grant, is.member, is.Grant)
		}
	}
	c.holdings = holdings
}

// settle makes the releases that are due, and requires even shares with no more of them.
func (c *churn) settle() {
	for range c.revoked() {
		c.releaseOne()
	}
	equal(c.t, len(c.revoked()), 0)
	counts := map[string]int{}
	for _, h := range c.holdings {
		counts[h.member]++
	}
	for _, id := range c.members {
		if extra := counts[id] - c.partitions/len(c.members); extra < 0 || extra > 1 {
			c.t.Fatalf("the shares of %v are %v", c.members, counts)
		}
	}
}

// moves returns how many partitions a change to a settled group interrupts.
func (c *churn) moves(change func()) (count int) {
	before := c.holdings
	change()
	c.settle()
	for index, was := range before {
		if c.holdings[index].GetGeneration() != was.GetGeneration() {
			count++
		}
	}
	return count
}
