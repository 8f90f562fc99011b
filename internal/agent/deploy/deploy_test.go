package deploy_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/agent/deploy"
	"github.com/leatstream/leat/internal/agent/spec"
	"github.com/leatstream/leat/internal/nodetest"
	"github.com/leatstream/leat/leattest"
)

func create(t *testing.T, admin *client.Admin, name, pattern string) error {
	types, err := spec.Parse(fmt.Appendf(nil, "{name: %s, node: %q, lanes: {l: {type: value}}}", name, pattern))
	if err != nil {
		return err
	}
	return deploy.Create(t.Context(), admin, types)
}

func TestOfTypesThatRaceOnlyThoseThatFitTogetherAreCreated(t *testing.T) {
	t.Parallel()
	const racers, patterns = 6, 2
	admin := leattest.Start(t).Client().Admin()
	outcomes := make(chan error)
	for i := range racers {
		go func() { outcomes <- create(t, admin, fmt.Sprint("t", i), fmt.Sprintf("/p%d/:id", i%patterns)) }()
	}
	for range racers {
		if err := <-outcomes; err != nil && !strings.Contains(err.Error(), "could fit both") {
			t.Error(err)
		}
	}
	if stored, _, err := admin.Definitions(t.Context(), deploy.Kind); len(stored) != patterns {
		t.Errorf("got %+v, %v; want a type for each pattern", stored, err)
	}
}

func TestATokenSeesOnlyTheTypesWhoseTopicsItMayUse(t *testing.T) {
	t.Parallel()
	g, cluster := nodetest.NewGuard(t, nodetest.Patience), leattest.Start(t, leattest.Secure())
	admin := cluster.Client().Admin()
	g.Must(errors.Join(create(t, admin, "open", "/open"), create(t, admin, "closed", "/closed")))
	token, err := admin.CreateToken(g.Ctx, "reader", client.Rights{Read: []string{"agent.open"}})
	g.Must(err)
	reader, err := cluster.Connect(g.Ctx, client.Token(token))
	g.Must(err)
	defer reader.Close()
	if seen, _, err := reader.Admin().Definitions(g.Ctx, deploy.Kind); len(seen) != 1 || seen[0].Name != "open" {
		t.Errorf("got %+v, %v", seen, err)
	}
	nodetest.WantError(t, create(t, reader.Admin(), "own", "/own"), client.ErrDenied)
}
