package node_test

import (
	"errors"
	"flag"
	"log/slog"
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
	"github.com/leatstream/leat/storage/simdisk"
)

func TestMain(m *testing.M) {
	_ = flag.Set("test.parallel", "8") // a default: the clusters here mostly wait
	goleak.VerifyTestMain(m)
}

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

// S7, C5
func TestAFolderThatIsNotWhatItShouldBeIsRefused(t *testing.T) {
	// A spoiler is given a data folder, a copy of it from one start earlier, and another node's.
	type folders struct{ own, older, foreign string }
	remove := func(name string) func(folders) error {
		return func(f folders) error { return os.RemoveAll(filepath.Join(f.own, name)) }
	}
	restore := func(name string, from func(folders) string) func(folders) error {
		return func(f folders) error {
			return errors.Join(remove(name)(f), os.Rename(filepath.Join(from(f), name), filepath.Join(f.own, name)))
		}
	}
	older, foreign := func(f folders) string { return f.older }, func(f folders) string { return f.foreign }
	write := func(identity string) func(folders) error {
		return func(f folders) error { return os.WriteFile(filepath.Join(f.own, "node.json"), []byte(identity), 0o600) }
	}
	for _, test := range []struct {
		phrase string
		spoil  func(folders) error
	}{
		{"its format is 2", write(`{"format": 2}`)},
		{"node.json is damaged", write(`{"format": 1, "clu`)},
		{"belongs to node 2, not to node 1", write(`{"format": 1, "node_id": 2, "cluster_id": "c", "folder_id": "f"}`)},
		{"no node.json", remove("node.json")},
		{"node 1 is an out-of-date copy", restore("node.json", older)},
		{"logs folder has been emptied", remove("logs")},
		{"logs folder has been emptied", func(f folders) error {
			return errors.Join(remove("logs")(f), os.Mkdir(filepath.Join(f.own, "logs"), 0o700))
		}},
		{"logs folder is an out-of-date copy", restore("logs", older)},
		{"logs folder is from another", restore("logs", foreign)},
		{"metadata", remove("controller")},
		{"controller's files are an out-of-date copy", restore("controller", older)},
		{"cluster", restore("controller", foreign)},
	} {
		t.Run(test.phrase, func(t *testing.T) {
			t.Parallel()
			startAndStop := func(dir string) error {
				n, err := node.Start(t.Context(), node.Config{ID: 1, DataDir: dir, Listen: "127.0.0.1:0", HTTP: "127.0.0.1:0"})
				if err != nil {
					return err
				}
				return n.Close()
			}
			f := folders{t.TempDir(), t.TempDir(), t.TempDir()}
			if err := errors.Join(startAndStop(f.foreign), startAndStop(f.own), os.CopyFS(f.older, os.DirFS(f.own)), startAndStop(f.own), test.spoil(f)); err != nil {
				t.Fatal(err)
			}
			for range 3 { // trying again must not get past the refusal
				wantRefusal(t, startAndStop(f.own), test.phrase)
			}
		})
	}
}

// S5
func TestANodeStartsOnADiskWithNoRoomAtAll(t *testing.T) {
	r := nodetest.Start(t)
	c := r.CreateTopic()
	r.Produce(c, "a")
	r.Kill()
	r.Disk.SetCapacity(r.Disk.Used())
	r.Resume()
	r.Want("a")(r.Read(c))
	r.Must(c.Admin().DeleteTopic(r.Ctx, nodetest.Topic))
}

// S6
func TestAStartCanBeCutShortAtAnyPoint(t *testing.T) {
	for _, which := range []string{"first", "later"} {
		t.Run(which, func(t *testing.T) {
			t.Parallel()
			for operations, finished := 0, false; !finished; operations++ {
				r := nodetest.Start(t, func(r *nodetest.Rig) { r.Config.Logger = slog.New(slog.DiscardHandler) })
				r.Stop()
				if which == "first" {
					r.Config.DataDir = t.TempDir()
				}
				r.Disk.SetFault(simdisk.HaltAfter(operations))
				finished = r.TryResume() == nil
				r.PowerCut()
				r.Resume()
				c := r.CreateTopic()
				r.Produce(c, "a")
				r.Want("a")(r.Read(c))
				r.Stop()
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
