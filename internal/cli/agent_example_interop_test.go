//go:build interop

package cli_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/leatstream/leat/internal/browsertest"
	"github.com/leatstream/leat/internal/mosquittotest"
	"github.com/leatstream/leat/internal/nodetest"
)

const agentsExample = "../../examples/agents"

// exampleWith returns a copy of one of the example's configs, for a server of the test's own.
func (s *shell) exampleWith(name, usual, own string) string {
	text, err := os.ReadFile(filepath.Join(agentsExample, name))
	check(s.t, err)
	before, after, found := strings.Cut(string(text), usual)
	if !found {
		s.t.Fatalf("%s has another address than %s, which this test must not call", name, usual)
	}
	return s.file(before + own + after)
}

func TestInteropTheAgentsExampleShowsTheCityLive(t *testing.T) {
	t.Parallel()
	site := httptest.NewServer(http.FileServer(http.Dir(filepath.Join(agentsExample, "site"))))
	t.Cleanup(site.Close)
	broker, s := mosquittotest.Start(t, "allow_anonymous true"), newShell(t)
	s.startCluster("--allow-origin", site.URL)
	s.expect("cluster start --allow-origin http://other.test", 1, "running with other origins")
	node := s.node()
	page := browsertest.Open(t, nodetest.NewGuard(t, nodetest.Patience))
	page.Visit(site.URL + "/?warp=ws://" + node.HTTP)
	page.Await("Has agents.yaml been created?")

	s.run("agent", "create", "-c", filepath.Join(agentsExample, "agents.yaml"))
	s.run("connector", "create", "-c", s.exampleWith("stations.yml", "http://127.0.0.1:8000", site.URL))
	s.run("connector", "create", "-c", s.exampleWith("counts.yml", "127.0.0.1:1883", broker.Addr()))
	check(t, broker.AwaitSubscriber(t.Context(), "city/bikes"))
	publish := func(station string, bikes int) {
		message := fmt.Sprintf(`{"station":%q,"bikes":%d}`, station, bikes)
		check(t, broker.Client(t.Context(), "mosquitto_pub", "-q", "1", "-t", "city/bikes", "-m", message).Run())
	}
	publish("harbour", 7)
	publish("mill", 2)
	page.Await("9 bikes in 48 docks Station Bikes Docks Full Harbour Steps 7 20 Market – 12 Old Mill 2 16 Live")
	s.run("cluster", "shutdown")
	page.Await("No connection")
	s.run("cluster", "resume")
	publish("harbour", 6)
	page.Await("8 bikes in 48 docks Station Bikes Docks Full Harbour Steps 6 20")
	wantText(t, s.run("agent", "get", "/station/harbour", "bikes"), "6\n")
}
