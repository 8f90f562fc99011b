//go:build interop

package dashboard_test

import (
	"encoding/binary"
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/agent"
	"github.com/leatstream/leat/internal/agent/deploy"
	"github.com/leatstream/leat/internal/agent/feed"
	"github.com/leatstream/leat/internal/agent/spec"
	"github.com/leatstream/leat/internal/browsertest"
	"github.com/leatstream/leat/internal/connector"
	"github.com/leatstream/leat/internal/nodetest"
	"github.com/leatstream/leat/internal/service"
	"github.com/leatstream/leat/internal/testcluster"
	"github.com/leatstream/leat/internal/web/dashboard"
	"github.com/leatstream/leat/internal/web/registry"
	"github.com/leatstream/leat/leattest"
)

const markup = `<img src=x onerror=alert(1)><b>bold</b>`

// A visit is a browser beside a cluster. It fails on any outside request or uncaught error.
type visit struct {
	browsertest.Browser
	*leattest.Cluster
	t     *testing.T
	admin *client.Admin
	base  string
}

func startVisit(t *testing.T, options ...leattest.Option) visit {
	t.Parallel()
	cluster := leattest.Start(t, append(options, func(s *testcluster.Settings) {
		s.Services = []service.Service{dashboard.Serve, registry.Serve, agent.Serve, feed.Serve}
	})...)
	v := visit{browsertest.Open(t, nodetest.NewGuard(t, 2*time.Minute)), cluster, t, cluster.Client().Admin(), "http://" + cluster.HTTPAddr() + "/"}
	if cluster.TLS() != nil {
		v.base = strings.Replace(v.base, "http", "https", 1)
	}
	v.Visit("about:blank")
	var mu sync.Mutex
	var faults []string
	v.Must(chromedp.Listen(v.Tab, func(event any) {
		mu.Lock()
		defer mu.Unlock()
		switch event := event.(type) {
		case *network.EventRequestWillBeSent:
			if strings.HasPrefix(event.DocumentURL, v.base) && !strings.HasPrefix(event.Request.URL, v.base) || strings.Contains(event.Request.URL, "leat_") {
				faults = append(faults, "it asked for "+event.Request.URL)
			}
		case *runtime.EventExceptionThrown:
			faults = append(faults, fmt.Sprintf("%+v", event.ExceptionDetails.Exception))
		}
	}))
	t.Cleanup(func() {
		mu.Lock()
		defer mu.Unlock()
		for _, fault := range faults {
			t.Error(fault)
		}
	})
	return v
}

func (v visit) show(page string, parts ...string) string {
	v.t.Helper()
	v.Visit("about:blank")
	v.Visit(v.base + "#" + page)
	return v.Await(parts...)
}

func (v visit) enter(selector, text string) {
	v.t.Helper()
	v.Must(chromedp.Do(v.Tab, chromedp.SendKeys(chromedp.CSS(selector), text)))
}

func (v visit) click(text string) {
	v.t.Helper()
	browsertest.Evaluate[bool](v.Browser, `[...document.querySelectorAll("a, button")].find((each) => each.textContent === %q).click() ?? true`, text)
}

func (v visit) count(selector string) int {
	return browsertest.Evaluate[int](v.Browser, "document.querySelectorAll(%q).length", selector)
}

func (v visit) produce(topic string, records ...client.Record) {
	v.t.Helper()
	p, err := v.Client().Producer(v.Ctx, topic)
	v.Must(err)
	for _, record := range records {
		v.Must(p.Send(v.Ctx, record))
	}
	v.Must(p.Close(v.Ctx))
}

func value(text string) client.Record { return client.Record{Value: []byte(text)} }

func TestInteropThePageFollowsACluster(t *testing.T) {
	v := startVisit(t, leattest.Nodes(3))
	v.Must(v.admin.CreateTopic(v.Ctx, "orders"))
	v.produce("orders", value("tea"), value("milk"), value("\x00\xff"), value(strings.Repeat("€", 1000)))
	billing, err := v.Client().Consumer(v.Ctx, "orders", client.Named("billing"), client.FromOffset(1))
	v.Must(err)
	v.Must(billing.Close())

	linking := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `<!doctype html><a href=%q>go</a>`, v.base)
	}))
	defer linking.Close()
	v.Visit(linking.URL)
	v.click("go")
	v.Await("The cluster is healthy.", "Nodes online 3 of 3", "Consumer lag 3", "orders healthy 1 3 4")

	v.click("orders")
	v.Await("0 0 none tea", "0 2 none hex00ff", "€ … 1.9 KiB more", "billing stopped", "2 of 3 replicas needed")
	v.Until("the plot shows a rate", func() bool {
		v.produce("orders", value("news"))
		return regexp.MustCompile(`Records/s [1-9]`).MatchString(v.Await("Records/s"))
	})
	v.Await("none news")
	if v.count(`.plot .curve[d^="M"]`) != 1 {
		t.Error("nothing is plotted")
	}

	v.Stop(3)
	v.Await("1 under-replicated")
	v.click("overview")
	v.Await("Nodes online 2 of 3", "stopped", "one more failure")
	v.Kill(2)
	v.Await("no quorum", "Nodes online –", "was online")
	v.Kill(1)
	v.Await("the node does not answer")
	v.Restart(1, 2, 3)
	v.Await("The cluster is healthy.")
}

func TestInteropFiguresThatAreNotKnownAreNotShownAsKnown(t *testing.T) {
	v := startVisit(t, leattest.Nodes(3))
	v.Must(v.admin.CreateTopic(v.Ctx, "single", client.Partitions(3), client.Replicas(1)))
	reader, err := v.Client().Consumer(v.Ctx, "single", client.Named("reader"))
	v.Must(err)
	v.Must(reader.Close())
	v.Stop(3)
	v.show("overview", "Nodes online 2 of 3", "Stored, one copy ≥", "Consumer lag ≥ 0")

	browsertest.Evaluate[bool](v.Browser, "Boolean(window.fetch = () => new Promise(() => {}))") // as when the node freezes
	v.Await("slow to answer", "Nodes online – Topics – Partitions – Records/s – Stored, one copy – Consumer lag –")
}

func TestInteropTheTailShowsAvroOldTimesAndLargeRecords(t *testing.T) {
	v := startVisit(t)
	registered, err := v.admin.RegisterSchema(v.Ctx, "words", `"string"`)
	v.Must(err)
	v.Must(v.admin.CreateTopic(v.Ctx, "bound", client.BindSchema("words")))
	v.produce("bound", value(string(binary.BigEndian.AppendUint32([]byte{0}, uint32(registered.ID)))+"\x06tea"))
	v.show("topics/bound", "schema words", `0 0 none "tea"`)

	v.Must(v.admin.CreateTopic(v.Ctx, "replayed"))
	v.produce("replayed", value("today"))
	v.show("topics/replayed", "none today")
	v.produce("replayed", client.Record{Value: []byte("long ago"), Time: time.Unix(1e9, 0)})
	if text := v.Await("none long ago"); strings.Index(text, "none long ago") > strings.Index(text, "none today") {
		t.Errorf("the new record is not on top: %s", text)
	}

	v.Must(v.admin.CreateTopic(v.Ctx, "large"))
	v.produce("large", value(strings.Repeat("a", 9<<20)), value(strings.Repeat("b", 9<<20)))
	if text := v.show("topics/large", "bbb … 9.0 MiB more"); strings.Contains(text, "aaa") {
		t.Error("it fetched more than a sample")
	}
}

func TestInteropALongNameLeavesRoomForTheFigures(t *testing.T) {
	v := startVisit(t)
	name := strings.Repeat("n", 200)
	v.Must(v.admin.CreateTopic(v.Ctx, name))
	reader, err := v.Client().Consumer(v.Ctx, name, client.Named(name))
	v.Must(err)
	v.Must(reader.Close())
	for _, page := range []string{"topics", "consumers"} {
		v.show(page, name)
		if browsertest.Evaluate[bool](v.Browser, `[...document.querySelectorAll(".scrolls")].some((box) => box.scrollWidth > box.clientWidth)`) {
			t.Errorf("the table of %s is wider than the page", page)
		}
	}
}

func TestInteropHTMLShowsAsText(t *testing.T) {
	v := startVisit(t)
	v.Must(v.admin.CreateTopic(v.Ctx, "t"))
	v.produce("t", client.Record{Key: []byte("a"), Value: fmt.Appendf(nil, "%q", markup)}, client.Record{Key: []byte(markup), Value: []byte("1")})
	registered, err := v.admin.RegisterSchema(v.Ctx, markup, fmt.Sprintf(`{"type":"record","name":"R","doc":%q,"fields":[{"name":"n","type":"long","default":9007199254740993}]}`, markup))
	v.Must(err)
	v.Must(v.admin.CreateTask(v.Ctx, client.TaskSpec{Kind: connector.TaskKind, Name: "c", Labels: map[string]string{connector.TypeLabel: markup}}))
	types, err := spec.Parse([]byte("name: unit\nnode: /unit/:id\nlanes: {latest: {type: value, feed: {topic: t}}}"))
	v.Must(err)
	v.Must(deploy.Create(v.Ctx, v.admin, types))

	for page, parts := range map[string][]string{
		"topics/t":                            {markup + " 1", `a "` + markup},
		"topics/" + markup:                    {"<img src=x"},
		"connectors":                          {"c " + markup, "waiting"},
		fmt.Sprint("schemas/", registered.ID): {markup + " 1", `"doc": "` + markup, "9007199254740993"},
		"agents//unit/a latest":               {"unit /unit/:id latest value fed from t running", `<b>bold</b>"`},
	} {
		if v.show(page, parts...); v.count("main img, main b") > 0 {
			t.Errorf("%s took text for HTML", page)
		}
	}
}

func TestInteropThePageShowsWhatItsTokenMaySee(t *testing.T) {
	v := startVisit(t, leattest.Secure())
	for _, topic := range []string{"open", "inbox", "hidden"} {
		v.Must(v.admin.CreateTopic(v.Ctx, topic))
		v.produce(topic, value("record of "+topic))
	}
	token, err := v.admin.CreateToken(v.Ctx, "visitor", client.Rights{Read: []string{"open"}, Write: []string{"inbox"}})
	v.Must(err)

	v.show("topics", "asks for a token")
	v.enter("input", "leat_wrong"+kb.Enter)
	v.Await("Sign out", "asks for a token")
	v.enter("input", token+kb.Enter)
	if text := v.Await("inbox healthy", "open healthy"); strings.Contains(text, "hidden") {
		t.Errorf("the page shows %s", text)
	}
	v.show("topics/inbox", `visitor may not read topic "inbox"`)
	v.show("topics/hidden", `visitor may not describe topic "hidden"`)
	v.show("connectors", "visitor may not manage the cluster")
	v.show("topics/open", "record of open")

	v.Must(v.admin.RevokeToken(v.Ctx, "visitor"))
	if text := v.Await("asks for a token"); strings.Contains(text, "record of") {
		t.Errorf("the page still shows %s", text)
	}
	v.click("Sign out")
	v.Until("the token is forgotten", func() bool { return !strings.Contains(v.Await("asks for a token"), "Sign out") })
}

func TestInteropTenThousandPartitionsAreDrawnAPageAtATime(t *testing.T) {
	v := startVisit(t)
	v.Must(v.admin.CreateTopic(v.Ctx, "wide", client.Partitions(10_000)))
	v.Must(v.admin.CreateTopic(v.Ctx, "zed")) // on the next page of the controller's list
	p, err := v.Client().Producer(v.Ctx, "wide", client.ToPartition(9876))
	v.Must(err)
	v.Must(p.Send(v.Ctx, value("needle")))
	v.Must(p.Close(v.Ctx))

	v.show("overview", "Partitions 10,001", "wide healthy 10,000", "zed healthy 1")
	v.show("topics/wide", "1–25 of 10,000", "9876 0 none needle")
	v.click("Next")
	v.Await("26–50 of 10,000")
	if elements := v.count("*"); elements > 1000 {
		t.Errorf("the page has %d elements", elements)
	}
	v.enter(`[aria-label="Partitions"] input`, "9876")
	v.Await("1–1 of 1", "9876 healthy 1 1 1 0 1")
}
