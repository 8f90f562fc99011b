package node_test

import (
	"errors"
	"testing"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/testcluster"
	"github.com/leatstream/leat/internal/wire"
)

func TestNodesWithCredentialsFormAClusterThatIsClosedToStrangers(t *testing.T) {
	t.Parallel()
	c, err := testcluster.New(t.Context(), testcluster.DefaultRoles(3))
	if err != nil {
		t.Fatal(err)
	}
	for _, m := range c.Members {
		m.Config.DataDir = t.TempDir()
	}
	dir := t.TempDir()
	t.Cleanup(func() { _ = c.Close() })
	if err := errors.Join(c.Secure(dir), c.Start(t.Context(), c.Members...), c.AwaitHealthy(t.Context())); err != nil {
		t.Fatal(err)
	}
	if _, err := c.Connect(t.Context(), client.TLS(c.Roots), client.Token("")); !errors.Is(err, wire.Unauthenticated) {
		t.Errorf("a client with no token got %v", err)
	}
}
