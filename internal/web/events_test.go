package web_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/nodetest"
	"github.com/leatstream/leat/internal/service"
	"github.com/leatstream/leat/internal/testcluster"
)

// readInPieces takes so many events from each caller in turn, until there are no more.
func readInPieces(callers []*caller, query string, count int) (all []item) {
	for turn := 0; ; turn++ {
		headers := []string{asEvents}
		if len(all) > 0 {
			headers = append(headers, "Last-Event-ID: "+all[len(all)-1].Position)
		}
		items := callers[turn%len(callers)].get(fmt.Sprintf("%s?follow=false&from=beginning&count=%d&%s", records, count, query), headers...).items()
		if all = append(all, items...); len(items) < count {
			return all
		}
	}
}

func TestEventsResumeOnAnyNodeOfASecuredCluster(t *testing.T) {
	t.Parallel()
	g, dir := nodetest.NewGuard(t, nodetest.Patience), t.TempDir()
	cluster, err := testcluster.New(g.Ctx, testcluster.DefaultRoles(2))
	g.Must(err)
	t.Cleanup(func() { g.Must(cluster.Close()) })
	for i, m := range cluster.Members {
		m.Config.DataDir, m.Config.Services = fmt.Sprint(dir, "/data", i), []service.Service{patient.Serve}
	}
	g.Must(errors.Join(cluster.Secure(dir), cluster.Start(g.Ctx, cluster.Members...)))
	admin, err := cluster.Connect(g.Ctx)
	g.Must(err)
	defer admin.Close()
	g.Must(admin.Admin().CreateTopic(g.Ctx, "t", client.Partitions(3)))
	token, err := admin.Admin().CreateToken(g.Ctx, "user", client.Rights{Read: []string{"t"}, Write: []string{"t"}})
	g.Must(err)
	var callers []*caller
	for _, m := range cluster.Members {
		c := newCaller(t, g, "https://"+m.Node().HTTPAddr())
		c.transport.TLSClientConfig = cluster.Roots.Clone()
		c.get(records).want(401)
		c.headers = []string{"Authorization: Bearer " + token}
		callers = append(callers, c)
	}

	callers[0].post(records, "[1,2,3]\n[]\n[4]\n[5,6]\n[7,8,9]\n[10]\n", asLines).want(200)
	callers[1].post(records, "[11,12]\n[13]\n[14,15]\n", asLines).want(200)
	for _, count := range []int{1, 2} {
		wantSame(t, sorted(valuesOf(readInPieces(callers, "smartmodule=array-map-json", count))), sorted(nodetest.Numbers(1, 15)))
	}

	open := callers[1].open("GET", records, nil, asEvents) //nolint:bodyclose // the test's end does
	g.Must(admin.Admin().RevokeToken(g.Ctx, "user"))
	if r := callers[1].read(open); r.broken == nil || !strings.Contains(r.body, "unauthenticated") {
		t.Errorf("after a revocation the events ended in %q and %v", r.body, r.broken)
	}
}

func TestEventsResumeOverManyPartitions(t *testing.T) {
	t.Parallel()
	const partitions = 200
	s := start(t, patient, client.Partitions(partitions))
	values := nodetest.Numbers(1, 3*partitions)
	s.post(records, lines(values), asLines).want(200)
	items := readInPieces([]*caller{s.caller}, "", 250)
	wantSame(t, sorted(valuesOf(items)), sorted(values))
	if id := items[len(items)-1].Position; len(id) > 2*partitions {
		t.Errorf("an ID has %d bytes", len(id))
	}
}

func TestAReaderThatHadNoEventMissesNone(t *testing.T) {
	t.Parallel()
	s := start(t, patient)
	s.post(records, "old").want(200)
	resume := "Last-Event-ID: " + strings.TrimSpace(strings.TrimPrefix(s.nextLine(s.follow(records, asEvents)), "id: "))
	s.Must(s.client.Admin().AddPartitions(s.Ctx, "t", 1))
	s.post(records+"?partition=0", "a").want(200)
	s.post(records+"?partition=1", "b").want(200)
	wantSame(t, sorted(valuesOf(s.get(records+"?count=2", asEvents, resume).items())), []string{"a", "b"})
}

func TestAPositionIsRefusedWhereItDoesNotBelong(t *testing.T) {
	t.Parallel()
	s := start(t, patient)
	s.rig.Produce(s.client, "a", "b", "c")
	position := s.get(records+"?positions=true").wantValues("a", "b", "c")[0].Position
	s.get(records+"?after="+position).wantValues("b", "c")
	for length := 1; length < len(position); length++ {
		s.get(records+"?after="+position[:length]).want(400, "not a position")
	}
	s.get(records+"?smartmodule=array-map-json&after="+position).want(400, "another chain")
	s.Must(s.client.Admin().Truncate(s.Ctx, "t", 2))
	s.get(records, asEvents, "Last-Event-ID: "+position).want(416, "removed")
	s.Must(errors.Join(s.client.Admin().DeleteTopic(s.Ctx, "t"), s.client.Admin().CreateTopic(s.Ctx, "t")))
	s.get(records+"?after="+position).want(400, "deleted")
}
