package web_test

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/nodetest"
)

func TestABodyIsOneRecordWhateverItsType(t *testing.T) {
	t.Parallel()
	s := start(t, patient)
	values := []string{"a=b&key=c+%41\r\n\n\xff\x00", "", "{}\n{}\n", "a\nb"}
	s.post(records, values[0], "Content-Type: application/x-www-form-urlencoded").
		want(200, `{"lines":1,"stored":1,"partitions":[{"partition":0,"stored":1,"first_offset":0,"last_offset":0}]}`)
	s.post(records+"?key=k&header=a=b=c&header=a=", values[1]).want(200, `"first_offset":1`)
	s.post(records, values[2], "Content-Type: application/json").want(200)
	s.post(records+"?format=raw", values[3], asLines).want(200)
	wantSame(t, s.stored(), values)
	s.get(records+"?from=1&count=1").want(200, `"key":"k","value":"","headers":[{"key":"a","value":"b=c"},{"key":"a","value":""}]`)
}

func TestLinesAreRecordsAsPeopleSaveThem(t *testing.T) {
	t.Parallel()
	s := start(t, patient)
	s.post(records, "\xef\xbb\xbf{\"a\":1}\r\n\r\n \n [2]\nlast", asLines+"; charset=utf-8").
		want(200, `{"lines":5,"stored":3,"partitions":[{"partition":0,"stored":3,"first_offset":0,"last_offset":2}]}`)
	s.post(records, "", asLines).want(200, `"stored":0`)
	s.post(records+"?format=lines&key-separator=:", "k:v:w\n").want(200)
	wantSame(t, s.stored(), []string{`{"a":1}`, " [2]", "last", "v:w"})
	s.get(records+"?from=-1").want(200, `"key":"k"`)
}

func TestWholeRecordsGoBackAsTheyCame(t *testing.T) {
	t.Parallel()
	s := start(t, patient, client.Partitions(2))
	const line = `"time":"2024-03-13T09:15:02.120Z","key_base64":"/w==","value":null,"headers":[{"key":"h","value":"\n"}]`
	s.post(records+"?format=jsonl&partition=0", "{"+line+"}").want(200)
	s.post(records+"?format=jsonl&partition=1", s.get(records+"?positions=true").want(200).body).want(200, `"partition":1`)
	s.get(records+"?partition=1").want(200, line)
}

func TestALargeBodyIsCountedInEachPartition(t *testing.T) {
	t.Parallel()
	s := start(t, patient, client.Partitions(3))
	values := nodetest.Numbers(1, 60_000)
	s.do(http.MethodPost, records, io.MultiReader(strings.NewReader(lines(values))), asLines).
		want(200, `"lines":60000,"stored":60000`, `{"partition":2,"stored":20000,"first_offset":0,"last_offset":19999}`)
	wantSame(t, sorted(s.stored()), sorted(values))
}

func TestAFailureSaysHowManyLinesWereStored(t *testing.T) {
	t.Parallel()
	s := start(t, patient, client.MaxRecordSize(1024))
	long, total := strings.Repeat("x", 1025), 0
	for _, c := range []struct {
		query, body   string
		status        int
		phrase        string
		lines, stored int
	}{
		{"", "a\n\nb\n" + long + "\nc\n", 413, "line 4", 3, 2},
		{"format=raw", long, 413, "max-record-size", 0, 0},
		{"key=" + long[:1000], "a\n" + long[:100], 413, "line 2", 1, 1},
		{"format=jsonl", `{"value":1}` + "\n{\n{}", 400, "line 2", 1, 1},
		{"key-separator=:", "a:b\nc\nd:e", 400, "line 2", 1, 1},
		{"", "\xff\xfea\x00\n\x00", 400, "UTF-16", 0, 0},
		{"smartmodule=array-map-json", "[1,2]\n\n{\n[3]", 422, "line 3", 2, 2},
		{"smartmodule=array-map-json", "[1]\n[\"" + long + "\"]\n[3]", 413, "line 2", 1, 1},
		{"smartmodule=absent", "a", 404, "absent", 0, 0},
		{"partition=1", "a", 400, "partition", 0, 0},
		{"kye=a", "a", 400, `did you mean \"key\"`, 0, 0},
		{"key=a&key=b", "a", 400, "more than once", 0, 0},
		{"key=a;b", "a", 400, "percent-encode", 0, 0},
		{"key=a&format=jsonl", "a", 400, "own key", 0, 0},
		{"param=a=b", "a", 400, "needs", 0, 0},
	} {
		s.post(records+"?"+c.query, c.body, asLines).want(c.status, c.phrase, fmt.Sprintf(`"lines":%d,"stored":%d,`, c.lines, c.stored))
		if total += c.stored; len(s.stored()) != total {
			t.Fatalf("after %q the topic has %q", c.query, s.stored())
		}
	}
	s.post(records, "a", "Content-Encoding: gzip").want(415, `"stored":0`)
	s.post("/topics/absent/records", "a").want(404, "topic_not_found")
}

func TestABodyThatIsCutShortStoresNoHalf(t *testing.T) {
	t.Parallel()
	s := start(t, patient)
	for rest, counts := range map[string]string{
		asLines + "\r\nContent-Length: 99\r\n\r\nwhole\nhal":                  `"lines":1,"stored":1,`,
		asLines + "\r\nTransfer-Encoding: chunked\r\n\r\n9\r\nwhole\nhal\r\n": `"lines":1,"stored":1,`,
		"Content-Length: 99\r\n\r\nhal":                                       `"lines":0,"stored":0,`,
	} {
		conn, err := net.Dial("tcp", s.rig.Node.HTTPAddr())
		s.Must(err)
		defer conn.Close()
		_, err = fmt.Fprintf(conn, "POST %s HTTP/1.1\r\nHost: localhost\r\n%s", records, rest)
		s.Must(err)
		s.Must(conn.(*net.TCPConn).CloseWrite())
		response, err := http.ReadResponse(bufio.NewReader(conn), &http.Request{Method: http.MethodPost, URL: &url.URL{Path: records}})
		s.Must(err)
		s.read(response).want(400, "cut short", counts)
		s.Must(response.Body.Close())
	}
	wantSame(t, s.stored(), []string{"whole", "whole"})
}

func TestRecordsThatAreNotAcknowledgedAreNotCountedAsStored(t *testing.T) {
	t.Parallel()
	s := start(t, patient)
	body, more := io.Pipe()
	go func() {
		defer more.Close()
		_, _ = io.WriteString(more, "a\n")
		s.Until("a line is stored", func() bool { return len(s.stored()) == 1 })
		s.Must(s.client.Admin().DeleteTopic(s.Ctx, "t"))
		_, _ = io.WriteString(more, "b\n")
	}()
	if r := s.do(http.MethodPost, records, body, asLines); r.status == http.StatusNotFound {
		r.want(404, "line 2", `"lines":1,"stored":1,"partitions"`)
	} else { // the line was on its way when the producer heard of the deletion
		r.want(503, "line 2", `"lines":1,"stored":1,"maybe_stored":1,`)
	}
}

func TestAChainOnProduceFollowsTheErrorPolicy(t *testing.T) {
	t.Parallel()
	s := start(t, patient)
	s.Must(s.client.Admin().CreateTopic(s.Ctx, "dead"))
	steps := "transform=" + url.QueryEscape(`{"uses":"array-map-json"}`) + "&transform=" + url.QueryEscape(`{"uses":"regex-filter","with":{"regex":"[13]"}}`)
	s.post(records+"?on-error=skip&"+steps, "[1,2]\nbad\n[3]", asLines).want(200, `"lines":3,"stored":2,"skipped":1`)
	s.post(records+"?on-error=dead-letter:dead&"+steps, "worse").want(200, `"lines":1,"stored":0,"skipped":1`)
	s.post(records+"?smartmodule=regex-filter&param=regex=cat", "cat\ndog", asLines).want(200, `"lines":2,"stored":1`)
	wantSame(t, s.stored(), []string{"1", "3", "cat"})
	s.get("/topics/dead/records").wantValues("worse")
}

func TestAFailureIsAnsweredWhileTheBodyIsStillOpen(t *testing.T) {
	t.Parallel()
	s := start(t, patient)
	body, more := io.Pipe()
	defer more.Close()
	s.do(http.MethodPost, records+"?format=jsonl", io.MultiReader(strings.NewReader("{\"value\":1}\nbad\n"), body)).want(400, `"lines":1,"stored":1,`)
}

func TestTheAnswerWaitsForTheDisk(t *testing.T) {
	t.Parallel()
	s := start(t, patient)
	s.post(records, "a").want(200)
	held, release := s.rig.HoldSyncs()
	var released atomic.Bool
	go func() {
		<-held
		s.get(records).wantValues("a")
		released.Store(true)
		release()
	}()
	if s.post(records, "b").want(200); !released.Load() {
		t.Error("the answer came before the sync")
	}
}

func TestATopicThatIsMadeAnewTakesRecordsAtOnce(t *testing.T) {
	t.Parallel()
	s := start(t, patient)
	for range 30 {
		s.post(records, "a").want(200, `"first_offset":0`)
		s.Must(s.client.Admin().DeleteTopic(s.Ctx, "t"))
		s.Must(s.client.Admin().CreateTopic(s.Ctx, "t"))
	}
}

func TestABadRecordForABoundTopicFailsNoOtherRequest(t *testing.T) {
	t.Parallel()
	s := start(t, patient)
	name := s.BindNames(s.client.Admin())
	body, more := io.Pipe()
	defer more.Close()
	go func() { _, _ = io.WriteString(more, name.Of("ann")+"\n") }() // a failure shows in the reply
	var slow reply
	var posting sync.WaitGroup
	posting.Go(func() { slow = s.do(http.MethodPost, records, body, asLines) })
	s.Until("the slow request has its producer", func() bool { return len(s.stored()) == 1 })

	s.post(records, name.Of("bob")+"\n"+name.Of("bad")+"!\n", asLines).want(400, `"reason":"nonconforming"`, "line 2: ", `"lines":1,"stored":1`)
	_, err := io.WriteString(more, name.Of("cy"))
	s.Must(errors.Join(err, more.Close()))
	posting.Wait()
	slow.want(200, `"stored":2`)
	wantSame(t, s.stored(), []string{name.Of("ann"), name.Of("bob"), name.Of("cy")})
}
