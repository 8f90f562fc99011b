package registry_test

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/leatstream/leat/internal/node"
	"github.com/leatstream/leat/internal/nodetest"
	"github.com/leatstream/leat/internal/service"
	"github.com/leatstream/leat/internal/web/registry"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

func TestIDsAreUniqueAcrossNodesAndSurviveFailover(t *testing.T) {
	t.Parallel()
	const each = 12
	both := []leatv1.Role{leatv1.Role_ROLE_SC, leatv1.Role_ROLE_SPU}
	c := nodetest.StartCluster(nodetest.NewGuard(t, nodetest.Patience), 1, [][]leatv1.Role{both, both, both},
		func(cfg *node.Config) { cfg.Services = []service.Service{registry.Serve} })
	through := func(id int) *sr.Client {
		dial := func(ctx context.Context, _, address string) (net.Conn, error) { return c.Dial(ctx, address) }
		return newSite(t, c.Guard, "http://"+c.Member(id).Node().HTTPAddr(), &http.Transport{DialContext: dial}).franz()
	}
	nodes, err := c.Client().Admin().Nodes(c.Ctx)
	c.Must(err)
	var leader int
	for _, n := range nodes {
		if n.Controller {
			leader = n.ID
		}
	}

	var mu sync.Mutex
	ids := map[string]int{}
	var callers sync.WaitGroup
	halfway := make(chan struct{})
	reachHalfway := sync.OnceFunc(func() { close(halfway) })
	// Every node is sent schemas of its own, and the same ones as the others.
	for _, id := range c.IDs() {
		for _, owner := range []int{0, id} {
			registry := through(id)
			callers.Go(func() {
				defer reachHalfway()
				for i := range each {
					if i == each/2 {
						reachHalfway()
					}
					text := fmt.Sprintf(`{"type":"int","note":"%d of %d"}`, i, owner)
					got, err := registry.RegisterSchema(c.Ctx, "s", sr.Schema{Schema: text}, -1, -1)
					if err != nil {
						if id != leader {
							t.Errorf("node %d: %v", id, err)
						}
						return
					}
					mu.Lock()
					if before, ok := ids[text]; ok && before != got {
						t.Errorf("%s has the IDs %d and %d", text, before, got)
					}
					ids[text] = got
					mu.Unlock()
				}
			})
		}
	}
	<-halfway
	c.Kill(leader)
	callers.Wait()
	c.Start(leader)

	for _, id := range c.IDs() {
		versions, err := through(id).AllSchemas(c.Ctx)
		c.Must(err)
		stored := map[string]int{}
		for i, version := range versions {
			equal(t, [2]int{version.Version, version.ID}, [2]int{i + 1, i + 1})
			stored[version.Schema.Schema] = version.ID
		}
		equal(t, len(stored), len(versions))
		for text, id := range ids {
			equal(t, stored[text], id)
		}
	}
}
