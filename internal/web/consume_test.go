package web_test

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/nodetest"
	"github.com/leatstream/leat/internal/web"
)

func TestReadingStartsAndStopsWhereItIsTold(t *testing.T) {
	t.Parallel()
	s := start(t, patient, client.Partitions(2))
	s.post(records+"?format=jsonl&partition=0", `{"value":0,"time":"2020-01-01T00:00:00Z"}
		{"value":1,"time":"2020-01-01T12:00:00Z"}
		{"value":2}`).want(200)
	for query, want := range map[string][]string{
		"":                                       {"0", "1", "2"},
		"from=beginning&count=2":                 {"0", "1"},
		"from=end":                               nil,
		"from=-2":                                {"1", "2"},
		"from=2&partition=0":                     {"2"},
		"partition=1":                            nil,
		"from=1h":                                {"2"},
		"from=2020-01-01T12:30:00+01:00":         {"1", "2"},
		"smartmodule=regex-filter&param=regex=1": {"1"},
	} {
		s.get(records + "?" + query).wantValues(want...)
	}
	for query, phrase := range map[string]string{
		"form=beginning":        `did you mean \"from\"`,
		"from=yesterday":        "not beginning, end",
		"count=0":               "1 or more",
		"follow=yes":            "true or false",
		"partition=2":           "partition",
		"after=abc":             "not a position",
		"delimiter=,":           "format=raw",
		"format=raw&consumer=c": "positions",
		"consumer=c&from=end":   "POST",
		"smartmodule=jolt&on-error=dead-letter:t": "writes nothing",
	} {
		s.get(records+"?"+query).want(400, phrase)
	}
	s.get(records+"?from=9&partition=0").want(416, "offset_out_of_range")
	s.get(records+"?from=9&partition=0&follow=true").want(416, "offset_out_of_range")
	s.get("/topics/absent/records").want(404)
	if head := s.open(http.MethodHead, records+"?follow=true", nil); head.StatusCode != http.StatusOK { //nolint:bodyclose // it has none
		t.Errorf("HEAD got %s", head.Status)
	}
}

func TestValuesStayData(t *testing.T) {
	t.Parallel()
	s := start(t, patient)
	values := []string{"<html><script>alert(1)</script>", "a\n\nid: 1\r\revent: error\ndata: x", "\"}\n{\"error\":1}"}
	s.rig.Produce(s.client, values...)
	s.get(records).wantValues(values...)
	s.get(records+"?follow=false", asEvents).wantValues(values...)
	raw := s.get(records + "?format=raw&delimiter=%00").want(200)
	if raw.body != strings.Join(values, "\x00")+"\x00" || raw.header.Get("Content-Type") != "application/octet-stream" {
		t.Errorf("got %q as %s", raw.body, raw.header.Get("Content-Type"))
	}
}

func TestAFollowerGetsEachNewRecordAtOnce(t *testing.T) {
	t.Parallel()
	s := start(t, patient)
	s.post(records, "old").want(200)
	body := s.follow(records + "?follow=true&format=raw&count=2")
	for _, value := range []string{"a", "b"} {
		s.post(records, value).want(200)
		wantSame(t, []string{s.nextLine(body)}, []string{value + "\n"})
	}
	if rest, err := io.ReadAll(body); err != nil || len(rest) > 0 {
		t.Errorf("it ended in %q and %v", rest, err)
	}
}

func TestAnIdleStreamIsKeptAlive(t *testing.T) {
	t.Parallel()
	s := start(t, web.Timing{KeepAlive: 10 * time.Millisecond, Stall: time.Minute})
	body, events := s.follow(records+"?follow=true"), s.follow(records, asEvents)
	if filler, err := body.Peek(3); string(filler) != "   " {
		t.Fatalf("got %q, %v", filler, err)
	}
	for range 3 {
		if id, end := s.nextLine(events), s.nextLine(events); !strings.HasPrefix(id, "id: ") || end != "\n" {
			t.Fatalf("got %q and %q", id, end)
		}
	}
	s.post(records, "a").want(200)
	reply{t: t, status: 200, body: s.nextLine(body)}.wantValues("a")
}

func TestAnErrorAfterTheStatusLineShowsTwice(t *testing.T) {
	t.Parallel()
	s := start(t, patient)
	s.rig.Produce(s.client, "[1]", "bad", "[2]")
	const chain = records + "?smartmodule=array-map-json&from="
	for _, r := range []reply{s.get(chain + "0"), s.get(chain+"0", asEvents), s.get(chain + "0&format=raw")} {
		record, problem, _ := strings.Cut(r.body, `{"error":`)
		if r.status != 200 || r.broken == nil || !strings.Contains(record, "1") || !strings.Contains(problem, "transform_failed") {
			t.Errorf("got %d %q, %v", r.status, r.body, r.broken)
		}
	}
	s.get(chain+"1").want(422, "offset 1")
	s.get(chain+"0&on-error=skip").wantValues("1", "2")
}

func TestAReaderThatStallsIsDropped(t *testing.T) {
	t.Parallel()
	s := start(t, web.Timing{KeepAlive: time.Minute, Stall: 50 * time.Millisecond})
	s.rig.Produce(s.client, strings.Repeat("x", 16<<20))
	body := s.follow(records + "?from=beginning&follow=true&format=raw")
	s.Until("the request has ended", func() bool {
		metrics, _ := io.ReadAll(s.follow("/metrics"))
		return strings.Contains(string(metrics), "GET /topics/{topic}/records")
	})
	if n, err := io.Copy(io.Discard, body); err == nil || n >= 16<<20 {
		t.Errorf("it read %d bytes, and then %v", n, err)
	}
}

func TestAStopFinishesProducesAndEndsStreams(t *testing.T) {
	t.Parallel()
	s := start(t, patient)
	s.post("/topics/t/groups/g/records?wait=1ms", "").want(200)
	followed, events := s.follow(records+"?follow=true"), s.follow(records, asEvents)
	body, more := io.Pipe()
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		_, _ = io.WriteString(more, "a\nb")
		s.nextLine(followed)
		go func() { // a stream's end shows that the stop has begun
			defer more.Close()
			if text, err := io.ReadAll(events); err != nil || !strings.Contains(string(text), "event: error") {
				t.Errorf("the events ended in %q and %v", text, err)
			}
			_, _ = io.WriteString(more, "c\n")
		}()
		s.rig.Stop()
	}()
	s.do(http.MethodPost, records, body, asLines).want(200, `"stored":2`)
	if text, err := io.ReadAll(followed); err == nil || !strings.Contains(string(text), "stopping") {
		t.Errorf("the lines ended in %q and %v", text, err)
	}
	<-stopped
	s.rig.Resume()
	s.rig.Want("a", "bc")(s.rig.Read(s.rig.Client()))
}

func TestAStopTellsAnEndlessProduceWhatWasStored(t *testing.T) {
	t.Parallel()
	s := start(t, patient)
	body, more := io.Pipe()
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		defer more.Close()
		_, _ = io.WriteString(more, lines(nodetest.Numbers(1, 3))+"hal")
		s.Until("the lines are stored", func() bool { return len(s.stored()) == 3 })
		s.rig.Stop()
	}()
	s.do(http.MethodPost, records, body, asLines).want(503, "stopping", `"lines":3,"stored":3,`)
	<-stopped
}
