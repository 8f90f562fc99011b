package schemas_test

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/leatstream/leat/internal/avro/schemas"
	"github.com/leatstream/leat/internal/wire"
)

func serve(t *testing.T, handler http.HandlerFunc) (url string) {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func withUser(url, user string) string { return strings.Replace(url, "://", "://"+user+"@", 1) }

func find(t *testing.T, outside *schemas.Outside, url string, ref schemas.Ref) (schemas.Schema, error) {
	source, err := outside.Source(url)
	if err != nil {
		return schemas.Schema{}, err
	}
	return source.Find(t.Context(), ref, time.Now())
}

func TestReferencesAreFollowedOnceEachDeepestFirst(t *testing.T) {
	const (
		leaf   = `{"type":"fixed","name":"Leaf","size":1}`
		middle = `{"type":"record","name":"Middle","fields":[{"name":"a","type":"Leaf"}]}`
		top    = `{"type":"record","name":"Top","fields":[{"name":"a","type":"Middle"},{"name":"b","type":"Leaf"}]}`
		toLeaf = `{"name":"Leaf","subject":"leaf","version":1}`
	)
	var questions atomic.Int32
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		questions.Add(1)
		_, _ = io.WriteString(w, map[string]string{
			"/base/subjects/a%2Fb/versions/latest":          fmt.Sprintf(`{"id":9,"schema":%q,"references":[{"subject":"middle","version":2},%s]}`, top, toLeaf),
			"/base/subjects/middle/versions/2?deleted=true": fmt.Sprintf(`{"id":8,"schema":%q,"references":[%s]}`, middle, toLeaf),
			"/base/subjects/leaf/versions/1?deleted=true":   fmt.Sprintf(`{"id":7,"schema":%q}`, leaf),
		}[r.RequestURI])
	}) + "/base/"
	var outside schemas.Outside
	if err := outside.Allow(url); err != nil {
		t.Fatal(err)
	}
	wantText(t, top)(find(t, &outside, url, schemas.Ref{Subject: "a/b"}))
	wantText(t, top)(find(t, &outside, url, schemas.Ref{ID: 9}))
	if questions.Load() != 3 {
		t.Errorf("%d questions", questions.Load())
	}
}

func TestOnlyARegistrysOwnNoIsADenial(t *testing.T) {
	elsewhere := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("a redirect was followed") })
	for _, c := range []struct {
		status            int
		body, kind, words string
	}{
		{404, `{"error_code":40403}`, "denial", "has no schema with ID 1"},
		{200, `{"schema":"syntax","schemaType":"PROTOBUF"}`, "denial", "not Avro"},
		{200, `{"schema":"\"nothing\""}`, "denial", "cannot be used"},
		{503, ``, "outage", "503"},
		{429, ``, "outage", "429"},
		{404, `<html>`, "fault", "check its URL"},
		{200, `<html>`, "fault", "check its URL"},
		{302, ``, "fault", "302"},
		{401, `hunter2 is wrong`, "fault", "check the user and password"},
		{200, strings.Repeat(" ", 5<<20), "fault", "too much"},
	} {
		url := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", elsewhere)
			w.WriteHeader(c.status)
			_, _ = io.WriteString(w, c.body)
		})
		_, err := find(t, schemas.Anywhere(), withUser(url, "me:hunter2"), schemas.Ref{ID: 1})
		if err == nil || schemas.IsDenial(err) != (c.kind == "denial") || wire.Passing(err) != (c.kind == "outage") ||
			!strings.Contains(err.Error(), c.words) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%d %.50s: %v, want a %s with %q", c.status, c.body, err, c.kind, c.words)
		}
	}
}

func TestReferencesWithoutEndAreRefused(t *testing.T) {
	var version atomic.Int32
	url := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"id":1,"schema":"\"int\"","references":[{"subject":"s","version":%d}]}`, version.Add(1))
	})
	if _, err := find(t, schemas.Anywhere(), url, schemas.Ref{ID: 1}); !schemas.IsDenial(err) || !strings.Contains(err.Error(), "more than 200") {
		t.Error(err)
	}
}

func TestAnUnknownCertificateIsNoOutage(t *testing.T) {
	server := httptest.NewUnstartedServer(http.NotFoundHandler())
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	if _, err := find(t, schemas.Anywhere(), server.URL, schemas.Ref{ID: 1}); err == nil || wire.Passing(err) || !strings.Contains(err.Error(), "not trusted") {
		t.Error(err)
	}
}

func TestANodeUsesOnlyTheRegistriesThatItIsGiven(t *testing.T) {
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != "hunter/2" {
			w.WriteHeader(http.StatusUnauthorized)
		}
		_, _ = io.WriteString(w, `{"schema":"\"int\""}`)
	})
	other := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("a registry that is not listed was asked") })
	var outside schemas.Outside
	if err := outside.Allow(withUser(url, "me:hunter%2F2")); err != nil {
		t.Fatal(err)
	}
	wantText(t, `"int"`)(find(t, &outside, url+"/", schemas.Ref{ID: 1}))
	for named, words := range map[string]string{
		withUser(other, "me:hunter2"): "--schema-registry",
		url + "/below":                "--schema-registry",
		withUser(url, "me:hunter3"):   "401",
		withUser(url, "me:1/hunter"):  "percent-encoded",
		url + "?key=hunter2":          "a registry's URL is",
		"":                            "a registry's URL is",
	} {
		if _, err := find(t, &outside, named, schemas.Ref{ID: 1}); err == nil || !strings.Contains(err.Error(), words) || strings.Contains(err.Error(), "hunter") {
			t.Errorf("%s: %v, want %q", named, err, words)
		}
	}
	if _, err := find(t, nil, other, schemas.Ref{ID: 1}); err == nil {
		t.Error("a node with no list may use any")
	}
}
