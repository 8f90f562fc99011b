package http_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/connector/connectortest"
)

func TestAFlatConfigPollsAtOnceAndKeepsTheBytes(t *testing.T) {
	t.Parallel()
	s, j := serve(t, ok("<a>caf\xe9</a>\r\n", "Content-Type", "text/xml; charset=iso-8859-1")), source(t)
	j.Start(t, cluster, fmt.Sprintf(`{name: flat, type: http, direction: source, topic: %s, parameters:
  {endpoint: "%s/a?b=c", header: "Accept:text/xml", method: post, body: '{}', user_agent: me, interval: 300}}`, j.topic, s.URL))
	j.wantValues("<a>caf\xe9</a>\r\n")
	wantSame(t, s.each(func(r request) string {
		return fmt.Sprintln(r.Method, r.URL, r.Header["Accept"], r.UserAgent(), r.Header["Content-Type"], r.body)
	}), []string{"POST /a?b=c [text/xml] me [application/json] {}\n"})
}

func TestOnlyAWholeSuccessfulResponseIsARecord(t *testing.T) {
	t.Parallel()
	s, j := serve(t, ok("1"), answer(503, "busy"), answer(404, "gone"), breakOff, then(ok("par"), breakOff), answer(204, ""),
		ok("squeezed", "Content-Encoding", "br"), ok(""), ok("2"), hang), source(t)
	j.start(s.URL, "interval: 2ms")
	j.wantValues("1", "", "2")
}

func TestAPassingFailureIsRetriedAheadOfTheNextPoll(t *testing.T) {
	t.Parallel()
	s, j := serve(t, answer(429, ""), answer(500, ""), ok("1")), source(t)
	j.start(s.URL, "interval: 1h")
	j.wantValues("1")
}

func TestASilentServerTimesOut(t *testing.T) {
	t.Parallel()
	for setting, settings := range map[string][]string{
		"http_request_timeout": {"http_request_timeout: 20ms"},
		"idle_timeout":         {"idle_timeout: 20ms", "stream: true"},
	} {
		s := serve(t, hang, then(ok("par"), hang))
		wantFailures(t, source(t).start(s.URL, settings...), "(?s)(timed out after 20ms.*?raise "+setting+".*){2}")
	}
}

func TestOutputs(t *testing.T) {
	t.Parallel()
	const status = `{"status":{"version":"HTTP/1.1","code":201,"string":"Created"},`
	for _, c := range []struct{ settings, header, body, want string }{
		{"output_parts: full", "2", "a\xff", "HTTP/1.1 201 Created\ncontent-length: 2\ncontent-type: a/b\ndate: now\nx: 1\nx: 2\n\na\xff"},
		{"output_type: json", "2", "<\"é\n", `{"body":"<\"é\n"}`},
		{"output_type: JSON", "2", "a\xff", `{"body_base64":"Yf8="}`},
		{"output_type: json\n  output_format: full", "2", "{}", status + `"header":{"content-length":"2","content-type":"a/b","date":"now","x":["1","2"]},"body":"{}"}`},
		{"output_type: json\n  output_parts: full", "\xff", "", status + `"header":{"content-length":"0","content-type":"a/b","date":"now"},"header_base64":{"x":["MQ==","/w=="]},"body":""}`},
	} {
		s, j := serve(t, answer(201, c.body, "X", "1", "X", c.header, "Date", "now", "Content-Type", "a/b")), source(t)
		j.start(s.URL, c.settings)
		j.wantValues(c.want)
	}
}

func TestAStreamsTailIsARecordOnlyAtACleanEnd(t *testing.T) {
	t.Parallel()
	s, j := serve(t, then(ok("a||||b\n||cut"), breakOff), then(ok("c|"), ok("|tail")), then(ok("d||open"), hang)), source(t)
	j.start(s.URL, "stream: true", `delimiter: "||"`, "output_type: json")
	j.wantValues(`{"body":"a"}`, `{"body":""}`, `{"body":"b\n"}`, `{"body":"c"}`, `{"body":"tail"}`, `{"body":"d"}`)
}

// tooLarge is more than the topic of a job from withSmallTopic takes.
var tooLarge = strings.Repeat("x", 200<<10)

func (j *job) withSmallTopic() *job {
	if err := cluster.Admin().CreateTopic(j.t.Context(), j.topic, client.MaxRecordSize(64<<10)); err != nil {
		j.t.Fatal(err)
	}
	return j
}

func gzipped(text string) http.HandlerFunc {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	fmt.Fprint(w, text)
	w.Close()
	return ok(packed.String(), "Content-Encoding", "gzip")
}

func TestTheSizeLimitCountsUnpackedBytes(t *testing.T) {
	t.Parallel()
	s, j := serve(t, gzipped("small"), gzipped(tooLarge)), source(t).withSmallTopic()
	run := j.start(s.URL, "interval: 1ms", "headers: ['Accept-Encoding: gzip, br']")
	wantMatch(t, run.Wait(), "a response is over the .* that a record may have; .*on-error")
	wantSame(t, connectortest.Values(t, cluster, j.topic, connectortest.All), []string{"small"})
}

func TestAStreamGoesOnPastWhatIsTooLarge(t *testing.T) {
	t.Parallel()
	for _, endpoint := range []string{
		serve(t, then(ok("a\n"+tooLarge+"\nb\n"), hang)).URL,
		serve(t, then(events("data:a\n\ndata:"+tooLarge+"\ndata:more\n\ndata:b\n\n"), hang)).URL,
		serve(t, socket(say("a", tooLarge, "b"), listen)).socketURL(),
	} {
		j := source(t).withSmallTopic()
		j.meta = "on-error: skip"
		run := j.start(endpoint, "stream: true")
		j.wantValues("a", "b")
		wantSame(t, run.Status().Skipped, 1)
	}
}

func TestEventsGoOnFromTheLastThatIsStored(t *testing.T) {
	t.Parallel()
	s, j := serve(t,
		then(events("\ufeffretry: 1\r\n: hello\r\nid: 1\revent: tick\ndata: a\ndata:  b\xff\n\nid: 2\ndata: cut\n"), breakOff),
		events("data\n\nid: 3\n\nid: 4\ndata: unfinished"),
		then(events("id: 5\ndata: c\n\n"), hang),
		then(events("data: d\n\n"), hang),
	), source(t)
	j.StateDir = t.TempDir()
	run := j.start(s.URL, "stream: true")
	run.AwaitRecords(3)
	wantSame(t, run.Stop(), nil)
	j.start(s.URL) // the content type is enough
	j.wantValues("a\n b\xff", "", "c", "d")
	wantSame(t, s.headers("Last-Event-ID"), []string{"", "1", "3", "5"})
	wantSame(t, connectortest.Records(t, cluster, j.topic, 1)[0].Headers,
		[]client.Header{{Key: "sse-event", Value: []byte("tick")}, {Key: "sse-id", Value: []byte("1")}})
}

func TestAnEventsRetryBeatsTheBackoff(t *testing.T) {
	t.Parallel()
	s, j := serve(t, events("retry: 1\ndata: a\n\n"), then(events("data: b\n\n"), hang)), source(t)
	j.Start(t, cluster, strings.Replace(j.config(s.URL, "stream: true", "backoff_max: 1h"), "backoff_min: 1ms", "backoff_min: 1h", 1)).
		Await(func(s connectortest.Status) bool { return s.Records == 2 })
}

func TestMistakesInSettings(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ kind, endpoint, setting, want string }{
		{"http-source", "file:///feed.xml", "", "line 8.*must begin with http://"},
		{"http-sink", "ws://127.0.0.1", "", "must begin with http:// or https://$"},
		{"http-source", "null", "", `"endpoint" is required`},
		{"http-source", "http://127.0.0.1", "intervall: 1", `line 10.*did you mean "interval"`},
		{"http-source", "http://127.0.0.1", "interval: 0", "above zero"},
		{"http-source", "http://127.0.0.1", "method: GET /", "not a method"},
		{"http-source", "http://127.0.0.1", "headers: [Accept]", `"Name: value"`},
		{"http-source", "http://127.0.0.1", "delimiter: ''", "cannot be empty"},
		{"http-source", "http://127.0.0.1", `delimiter: \n`, "double quotes"},
		{"http-source", "ws://127.0.0.1", "body: hello", "subscription_messages"},
		{"http-source", "http://127.0.0.1", "websocket_config: {subscription_message: a}", "ws://"},
	} {
		_, err := connectortest.Parse(newJob(t, c.kind).config(c.endpoint, c.setting))
		wantMatch(t, err, c.want)
	}
}
