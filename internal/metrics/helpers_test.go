package metrics_test

import (
	"context"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/nodetest"
	"github.com/leatstream/leat/internal/testcluster"
)

// A page is a scrape's values by series, as the text format writes them.
type page map[string]float64

func parse(g nodetest.Guard, text string) page {
	p := page{}
	for line := range strings.Lines(text) {
		if at := strings.LastIndex(line, " "); !strings.HasPrefix(line, "#") {
			value, err := strconv.ParseFloat(strings.TrimSpace(line[at:]), 64)
			g.Must(err)
			p[line[:at]] = value
		}
	}
	return p
}

func (p page) has(want page) bool {
	for series, value := range want {
		if got, ok := p[series]; !ok || got != value {
			return false
		}
	}
	return true
}

func (p page) want(t *testing.T, want page) {
	t.Helper()
	for series, value := range want {
		if got, ok := p[series]; !ok || got != value {
			t.Errorf("%s is %v (present: %t), want %v", series, got, ok, value)
		}
	}
}

func (p page) wantPositive(t *testing.T, all ...string) {
	t.Helper()
	for _, series := range all {
		if p[series] <= 0 {
			t.Errorf("%s is %v", series, p[series])
		}
	}
}

// with returns the series that contain some text.
func (p page) with(text string) (found []string) {
	for series := range p {
		if strings.Contains(series, text) {
			found = append(found, series)
		}
	}
	return found
}

func get(g nodetest.Guard, transport *http.Transport, url, token string) (status int, body string) {
	request, err := http.NewRequestWithContext(g.Ctx, http.MethodGet, url, nil)
	g.Must(err)
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	transport.DisableKeepAlives = true
	response, err := transport.RoundTrip(request)
	g.Must(err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	g.Must(err)
	return response.StatusCode, string(text)
}

func scrapeRig(r *nodetest.Rig) page {
	_, text := get(r.Guard, new(http.Transport), "http://"+r.Node.HTTPAddr()+"/metrics", "")
	return parse(r.Guard, text)
}

// getFrom asks a member of a cluster for a path.
func getFrom(g nodetest.Guard, c *testcluster.Cluster, id int, path, token string) (status int, body string) {
	scheme := "http://"
	if c.Roots != nil {
		scheme = "https://"
	}
	dial := func(ctx context.Context, _, address string) (net.Conn, error) { return c.Clients.Dial(ctx, address) }
	return get(g, &http.Transport{TLSClientConfig: c.Roots, DialContext: dial}, scheme+c.Members[id-1].Config.HTTP+path, token)
}

func scrape(g nodetest.Guard, c *testcluster.Cluster, id int) page {
	_, text := getFrom(g, c, id, "/metrics", c.AdminToken)
	return parse(g, text)
}

// sum adds up the nodes that are running, so a series that two report shows as double.
func sum(g nodetest.Guard, c *testcluster.Cluster) page {
	total := page{}
	for i, m := range c.Members {
		if m.Up() {
			for series, value := range scrape(g, c, i+1) {
				total[series] += value
			}
		}
	}
	return total
}

// await waits until a page has these values.
func await(t *testing.T, g nodetest.Guard, read func() page, want page) {
	t.Helper()
	var latest page
	defer func() { latest.want(t, want) }() // says what was wrong, if the wait gives up
	g.Until("the metrics are as wanted", func() bool {
		latest = read()
		return latest.has(want)
	})
}

func produce(g nodetest.Guard, c *client.Client, partition, records int) {
	p, err := c.Producer(g.Ctx, nodetest.Topic, client.ToPartition(partition))
	g.Must(err)
	for _, value := range nodetest.Numbers(1, records) {
		g.Must(p.Send(g.Ctx, client.Record{Value: []byte(value)}))
	}
	g.Must(p.Close(g.Ctx))
}

// catchUp reads all that a topic has.
func catchUp(g nodetest.Guard, c *client.Client, topic string, options ...client.ConsumerOption) {
	consumer, err := c.Consumer(g.Ctx, topic, append(options, client.FromBeginning(), client.StopAtEnd())...)
	g.Must(err)
	for _, err := range consumer.Records(g.Ctx) {
		g.Must(err)
	}
	g.Must(consumer.Close())
}
