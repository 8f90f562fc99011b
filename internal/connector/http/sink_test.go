package http_test

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/connector/connectortest"
)

func TestASinkPostsInOrderOverOneConnection(t *testing.T) {
	t.Parallel()
	s, values := serve(t, ok("thanks"), answer(204, "")), []string{`{"a": 1}`, "text\r\n", "\xff", ""}
	sink(t, values...).start(strings.Replace(s.URL, "//", "//me:p%40ss@", 1)).AwaitRecords(4)
	wantSame(t, s.bodies(), values)
	wantSame(t, s.headers("Content-Type"), []string{"application/json", "text/plain; charset=utf-8", "application/octet-stream", ""})
	callers := slices.Compact(s.each(func(r request) string { return fmt.Sprintln(r.Method, r.Header["Authorization"], r.RemoteAddr) }))
	wantSame(t, len(callers), 1)
	wantMatch(t, callers[0], `^POST \[Basic bWU6cEBzcw==\]`)
}

func TestASinkRetriesWhatIsNotTheRecordsFault(t *testing.T) {
	t.Parallel()
	failures := []http.HandlerFunc{breakOff}
	for _, status := range []int{401, 403, 404, 408, 415, 425, 429, 500, 503} {
		failures = append(failures, answer(status, ""))
	}
	s, j := serve(t, slices.Concat([]http.HandlerFunc{ok("")}, failures, []http.HandlerFunc{ok("")})...), sink(t, "a", "b", "c")
	j.meta = "on-error: skip"
	wantSame(t, j.start(s.URL, "method: PUT", "backoff_max: 2ms").AwaitRecords(3).Skipped, 0)
	wantSame(t, strings.Join(s.bodies(), ""), "a"+strings.Repeat("b", len(failures)+1)+"c")
}

func TestASinksRequestTimesOut(t *testing.T) {
	t.Parallel()
	wantFailures(t, sink(t, "a").start(serve(t, hang).URL, "http_request_timeout: 10ms"), "raise http_request_timeout")
}

func TestACondemnedRecordStopsTheSinkOrBecomesADeadLetter(t *testing.T) {
	t.Parallel()
	s, j := serve(t, ok(""), answer(422, ""), answer(400, ""), answer(413, ""), ok("")), sink(t, "a", "b", "c", "d")
	wantMatch(t, j.start(s.URL).Wait(), "offset 1 of partition 0: it answered 422 Unprocessable Entity")
	j.meta = "on-error: dead-letter:" + j.topic + "-letters"
	j.start(s.URL).AwaitRecords(1)
	wantSame(t, s.bodies(), []string{"a", "b", "b", "c", "d"})
	wantSame(t, connectortest.Values(t, cluster, j.topic+"-letters", 2), []string{"b", "c"})
}

func TestTombstones(t *testing.T) {
	t.Parallel()
	for setting, want := range map[string][]string{"": {"key=a+%0A", ""}, "tombstones: skip": {""}} {
		s, j := serve(t, ok("")), newJob(t, "http-sink")
		connectortest.ProduceRecords(t, cluster, j.topic, client.Record{Key: []byte("a \n")}, client.Record{Key: []byte("b"), Value: []byte{}})
		j.start(s.URL, setting).AwaitRecords(2)
		wantSame(t, s.headers("Leat-Tombstone"), want)
	}
}

func TestABatchLosesOnlyTheRecordsThatAreToBlame(t *testing.T) {
	t.Parallel()
	taken := make(chan string, 10)
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); strings.Contains(string(body), "bad") {
			w.WriteHeader(http.StatusBadRequest)
		} else {
			taken <- string(body)
		}
	})
	j := sink(t, "{\n \"a\": \"< >\"\n}", "2", "3", "4", `"bad"`, "6", "7", "not JSON", "9")
	j.meta = "on-error: skip"
	wantSame(t, j.start(s.URL, "batch: 3").AwaitRecords(7).Skipped, 2)
	var all string
	for range len(taken) {
		all += <-taken
	}
	wantSame(t, all, "{\"a\":\"< >\"}\n2\n3\n4\n6\n7\n9\n")
	wantSame(t, s.bodies()[0], "{\"a\":\"< >\"}\n2\n3\n")
	wantSame(t, s.headers("Content-Type")[0], "application/x-ndjson")
}

func TestRetryAfterBeatsTheBackoff(t *testing.T) {
	t.Parallel()
	for _, j := range []*job{sink(t, "a"), source(t)} {
		t.Run(j.kind, func(t *testing.T) {
			t.Parallel()
			asked := time.Now()
			j.start(serve(t, answer(429, "", "Retry-After", "1"), ok("")).URL).AwaitRecords(1)
			if waited := time.Since(asked); waited < time.Second { // a slow machine only adds to it
				t.Errorf("it tried again after %s", waited)
			}
		})
	}
}
