//go:build soak

package store_test

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"
)

func without(all []*member, gone *member) []*member {
	return slices.DeleteFunc(slices.Clone(all), func(m *member) bool { return m == gone })
}

func TestSoakNoUpdateIsLostWithItsLeader(t *testing.T) { // C1, C2, C5
	g := newGroup(t)
	g.ctx = t.Context()
	a, b, c := g.three(snapshotOften)
	all, random := []*member{a, b, c}, rand.New(rand.NewPCG(1, 2))
	var written []string
	write := func(among []*member) {
		written = append(written, strconv.Itoa(1e6+len(written)))
		g.put(written[len(written)-1], among...)
	}
	for range 24 {
		leader, fault := g.leader(all...), []string{"kill", "split", "hand-over"}[random.IntN(3)]
		rest, start := without(all, leader), time.Now()
		switch fault {
		case "split":
			leader.isolate()
		case "hand-over":
			must(t, leader.HandOver(g.ctx))
			fallthrough
		default:
			leader.stop()
		}
		write(rest)
		t.Logf("%s: updates resumed after %v", fault, time.Since(start))
		for range random.IntN(300) {
			write(rest)
		}
		g.isolated.Clear()
		if fault != "split" {
			leader.start()
		}
		wantNotes(t, g.agree(all...), written...)
	}
}
