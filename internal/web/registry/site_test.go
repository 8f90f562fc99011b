package registry_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/goleak"

	"github.com/leatstream/leat/internal/nodetest"
	"github.com/leatstream/leat/internal/service"
	"github.com/leatstream/leat/internal/web/registry"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// record returns a schema named User with some fields.
func record(fields ...string) string {
	return `{"type":"record","name":"User","fields":[` + strings.Join(fields, ",") + `]}`
}

const (
	name        = `{"name":"name","type":"string"}`
	age         = `{"name":"age","type":"int"}`
	optionalAge = `{"name":"age","type":"int","default":0}`
	users       = `{"type":"array","items":"User"}`
)

// body returns a schema body with some more members.
func body(schema string, members ...string) string {
	return "{" + strings.Join(append(members, `"schema":`+strconv.Quote(schema)), ",") + "}"
}

// A site is the registry of one node.
type site struct {
	nodetest.Guard
	t       *testing.T
	url     string
	web     *http.Client
	headers http.Header
}

func start(t *testing.T) *site {
	r := nodetest.Start(t, func(r *nodetest.Rig) { r.Config.Services = []service.Service{registry.Serve} })
	return newSite(t, r.Guard, "http://"+r.Node.HTTPAddr(), new(http.Transport))
}

func newSite(t *testing.T, g nodetest.Guard, url string, transport *http.Transport) *site {
	t.Cleanup(transport.CloseIdleConnections)
	return &site{g, t, url, &http.Client{Transport: transport}, http.Header{}}
}

// send takes a request as "METHOD PATH[ BODY]".
func (s *site) send(request string) (status int, text string, err error) {
	method, rest, _ := strings.Cut(request, " ")
	path, body, _ := strings.Cut(rest, " ")
	r, err := http.NewRequestWithContext(s.Ctx, method, s.url+path, strings.NewReader(body))
	if err != nil {
		return 0, "", err
	}
	r.Header = s.headers
	response, err := s.web.Do(r)
	if err != nil {
		return 0, "", err
	}
	defer response.Body.Close()
	if got := response.Header.Get("Content-Type"); got != "application/vnd.schemaregistry.v1+json" {
		return 0, "", fmt.Errorf("%.100s got %s as %q", request, response.Status, got)
	}
	answer, err := io.ReadAll(response.Body)
	return response.StatusCode, string(answer), err
}

// want checks that a request succeeds with some JSON.
func (s *site) want(request, want string) {
	s.t.Helper()
	status, text, err := s.send(request)
	s.Must(err)
	var gotValue, wantValue any
	s.Must(json.Unmarshal([]byte(want), &wantValue))
	if status != http.StatusOK || json.Unmarshal([]byte(text), &gotValue) != nil || !cmp.Equal(gotValue, wantValue) {
		s.t.Fatalf("%.300s got %d %s, want %s", request, status, text, want)
	}
}

// refuses checks a request's error code and status, and that its message has some phrases.
func (s *site) refuses(request string, code int, phrases ...string) {
	s.t.Helper()
	status, text, err := s.send(request)
	s.Must(err)
	var got struct {
		Code    int `json:"error_code"`
		Message string
	}
	ok := json.Unmarshal([]byte(text), &got) == nil && got.Code == code && got.Message != "" && strconv.Itoa(status) == strconv.Itoa(code)[:3]
	for _, phrase := range phrases {
		ok = ok && strings.Contains(got.Message, phrase)
	}
	if !ok {
		s.t.Fatalf("%.300s got %d %s, want %d %q", request, status, text, code, phrases)
	}
}

func (s *site) register(subject, schema string, id int, members ...string) {
	s.t.Helper()
	s.want("POST /subjects/"+subject+"/versions "+body(schema, members...), fmt.Sprintf(`{"id":%d}`, id))
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("(-want +got):\n%s", diff)
	}
}
