package cli_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const avroExample = "../../examples/avro"

func TestTheAvroExampleAndABoundTopicWorkOnASecuredCluster(t *testing.T) {
	t.Parallel()
	s, dir, files := newShell(t), t.TempDir(), t.TempDir()
	check(t, os.CopyFS(files, os.DirFS(avroExample)))
	s.run("cluster", "init", "--hosts", "node.test", "--out", dir)
	_, node := s.server("--ephemeral", "--credentials", filepath.Join(dir, "node.test"), "--files-dir", files)
	s.run("profile", "add", "admin", node.Addr, "--from", filepath.Join(dir, "admin.yaml"))
	s.setenv("LEAT_CLUSTER", "")
	config := filepath.Join(avroExample, "users.yml")
	s.expect("connector create -c "+config, 1, "the cluster has no schema with ID 7")
	s.run("schema", "create", "users-value", "-f", filepath.Join(avroExample, "user.avsc"), "--id", "7")
	s.run("connector", "create", "-c", config)
	reader := s.file(s.run("token", "create", "reader", "--read", "users"))
	wantText(t, s.run("consume", "users", "-B", "-n", "2", "--smartmodule", "avro-decode", "--token-file", reader),
		`{"name":"Ada","favorite_color":"Blue","salary":9007199254740993,"badge":"\u0000\u00ff"}`+"\n"+
			`{"name":"Lin","favorite_color":"Blue","salary":52000,"badge":""}`+"\n")

	// A token for a bound topic is enough to be checked, and to encode.
	s.run("topic", "create", "bound", "--schema", "users-value")
	writer := s.file(s.run("token", "create", "writer", "--write", "bound"))
	const eve = `{"name":"Eve","favorite_color":null,"salary":1,"badge":""}` + "\n"
	s.expect("produce bound --token-file "+writer+" -f "+s.file(eve), 1, "line 1: .*not Confluent-framed")
	s.run("produce", "bound", "--token-file", writer, "-f", s.file(eve), "--avro")

	// So is a connector's, and the one record that is refused becomes a dead letter.
	check(t, os.WriteFile(filepath.Join(files, "mixed.txt"), []byte("junk\n\x00\x00\x00\x00\x07\x02Z\x00\x02\x00\n"), 0o600))
	s.run("connector", "create", "-c", s.file("{name: mixed, type: file-source, topic: bound, on-error: 'dead-letter:refused', parameters: {path: ., pattern: mixed.txt}}"))
	wantText(t, s.run("consume", "bound", "-B", "-n", "2", "--avro"), eve+strings.Replace(eve, "Eve", "Z", 1))
	wantText(t, s.run("consume", "refused", "-B", "-n", "1"), "junk\n")
}

func TestEveryChainOfANodeHasTheNodesPasswordForARegistry(t *testing.T) {
	t.Parallel()
	registry := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != "hunter2" {
			w.WriteHeader(http.StatusUnauthorized)
		}
		_, _ = io.WriteString(w, `{"schema":"\"int\""}`)
	}))
	defer registry.Close()
	secret := strings.Replace(registry.URL, "://", "://me:hunter2@", 1)
	step := func(url string) string {
		return `{"uses":"avro-encode","with":{"writer-schema":5,"registry":"` + url + `"}}`
	}
	s, files := newShell(t), t.TempDir()
	check(t, os.WriteFile(filepath.Join(files, "in.txt"), []byte("3\n"), 0o600))
	_, node := s.server("--ephemeral", "--files-dir", files, "--config", s.file("schema-registry: ['"+secret+"']"))
	s.setenv("LEAT_CLUSTER", node.Addr)
	s.run("topic", "create", "t")

	s.run("produce", "t", "-f", s.file("1\n"), "--transforms-line", step(secret))
	s.expect("produce t -f "+s.file("1\n")+" --transforms-line "+step(registry.URL), 1, "401 Unauthorized")
	response, err := http.Post("http://"+node.HTTP+"/topics/t/records?transform="+step(registry.URL), "text/plain", strings.NewReader("2"))
	check(t, err)
	check(t, response.Body.Close())
	wantText(t, response.Status, "200 OK")
	s.run("connector", "create", "-c", s.connectorFile("file-source", "parameters: {path: .}\ntransforms: ["+step(registry.URL)+"]"))
	wantText(t, s.run("consume", "t", "-B", "-n", "3", "--smartmodule", "avro-decode", "-e", "registry="+registry.URL), "1\n2\n3\n")
}
