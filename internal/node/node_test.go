package node_test

import (
	"bytes"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.uber.org/goleak"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/reflection/grpc_reflection_v1"

	"github.com/leatstream/leat/internal/node"
	"github.com/leatstream/leat/internal/nodetest"
	"github.com/leatstream/leat/storage"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func wantRefusal(t *testing.T, err error, phrase string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), phrase) {
		t.Fatalf("got %v, want a refusal that mentions %q", err, phrase)
	}
}

// S9
func TestAFolderInUseIsRefused(t *testing.T) {
	r := nodetest.Start(t)
	_, err := node.Start(r.Ctx, r.Config)
	wantRefusal(t, err, r.Config.DataDir+" is in use")
	r.Stop()
	r.Resume()
}

// S7
func TestAFolderThatIsNotWhatItShouldBeIsRefused(t *testing.T) {
	path := func(r *nodetest.Rig, name string) string { return filepath.Join(r.Config.DataDir, name) }
	edit := func(from, to string) func(*nodetest.Rig) {
		return func(r *nodetest.Rig) {
			r.Must(r.Disk.Edit(path(r, "node.json"), func(data []byte) []byte { return bytes.Replace(data, []byte(from), []byte(to), 1) }))
		}
	}
	for phrase, spoil := range map[string]func(*nodetest.Rig){
		"belongs to node 1, not to node 2": func(r *nodetest.Rig) { r.Config.ID = 2 },
		"its format is 2":                  edit(`"format": 1`, `"format": 2`),
		"node.json is damaged":             edit(`{`, `[`),
		"no node.json":                     func(r *nodetest.Rig) { r.Must(r.Disk.RemoveAll(path(r, "node.json"))) },
		"logs folder is missing":           func(r *nodetest.Rig) { r.Must(r.Disk.RemoveAll(path(r, "logs"))) },
		"metadata":                         func(r *nodetest.Rig) { r.Must(os.RemoveAll(path(r, "controller"))) },
		"cluster":                          edit(`"cluster_id": "`, `"cluster_id": "OTHER`),
		"folder":                           edit(`"folder_id": "`, `"folder_id": "OTHER`),
		"older":                            edit(`"incarnation": 3`, `"incarnation": 1`),
	} {
		t.Run(phrase, func(t *testing.T) {
			t.Parallel()
			r := nodetest.Start(t)
			r.Produce(r.CreateTopic(), "a")
			for range 2 {
				r.Stop()
				r.Resume()
			}
			r.Stop()
			spoil(r)
			before, _ := storage.ReadFile(r.Disk, path(r, "node.json"))
			for range 3 { // trying again must not get past the refusal
				wantRefusal(t, r.TryResume(), phrase)
			}
			if after, _ := storage.ReadFile(r.Disk, path(r, "node.json")); !bytes.Equal(before, after) {
				t.Errorf("the identity changed from %s to %s", before, after)
			}
		})
	}
}

func TestOnlyLoopbackUnlessInsecure(t *testing.T) {
	for _, address := range []string{":0", "0.0.0.0:0", "[::]:0"} {
		_, err := node.Start(t.Context(), node.Config{DataDir: t.TempDir(), Listen: address, HTTP: "127.0.0.1:0"})
		wantRefusal(t, err, "--insecure")
		_, err = node.Start(t.Context(), node.Config{DataDir: t.TempDir(), Listen: "127.0.0.1:0", HTTP: address})
		wantRefusal(t, err, "--insecure")
	}
}

func TestHTTPRefusesOtherSites(t *testing.T) {
	r := nodetest.Start(t)
	own := r.Node.HTTPAddr()
	for _, test := range []struct {
		path, host, origin string
		status             int
	}{
		{"/healthz", own, "", http.StatusOK},
		{"/readyz", "LOCALHOST:80", "", http.StatusOK},
		{"/readyz", "[::1]:9001", "", http.StatusOK},
		{"/readyz", own, "http://" + own, http.StatusOK},
		{"/other", own, "", http.StatusNotFound},
		{"/healthz", "example.com", "", http.StatusForbidden},
		{"/healthz", "localhost.example.com", "http://localhost.example.com", http.StatusForbidden},
		{"/healthz", own, "http://example.com", http.StatusForbidden},
		{"/healthz", own, "http://127.0.0.1:1", http.StatusForbidden},
		{"/healthz", own, "null", http.StatusForbidden},
	} {
		request, err := http.NewRequestWithContext(r.Ctx, http.MethodGet, "http://"+own+test.path, nil)
		r.Must(err)
		request.Host, request.Close = test.host, true
		if test.origin != "" {
			request.Header.Set("Origin", test.origin)
		}
		response, err := http.DefaultClient.Do(request)
		r.Must(err)
		response.Body.Close()
		if response.StatusCode != test.status {
			t.Errorf("%+v: got status %d", test, response.StatusCode)
		}
	}
}

func TestHealthAndReflection(t *testing.T) {
	r := nodetest.Start(t)
	conn := r.Conn()
	health, err := grpc_health_v1.NewHealthClient(conn).Check(r.Ctx, &grpc_health_v1.HealthCheckRequest{})
	if health.GetStatus() != grpc_health_v1.HealthCheckResponse_SERVING {
		t.Errorf("health: %v, %v", health, err)
	}
	stream, err := grpc_reflection_v1.NewServerReflectionClient(conn).ServerReflectionInfo(r.Ctx)
	r.Must(err)
	r.Must(stream.Send(&grpc_reflection_v1.ServerReflectionRequest{MessageRequest: &grpc_reflection_v1.ServerReflectionRequest_ListServices{}}))
	if services, err := stream.Recv(); !strings.Contains(services.String(), "leat.v1.Data") {
		t.Errorf("services: %v, %v", services, err)
	}
}
