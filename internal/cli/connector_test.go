package cli_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
)

const hushed = "hush/hush@1"

type connectorStatus struct {
	Status    string
	Node, Lag int
	Out       int    `json:"records_out"`
	LastError string `json:"last_error"`
}

func (s *shell) awaitConnector(name string, wanted func(connectorStatus) bool) (status connectorStatus) {
	s.t.Helper()
	if !eventually(func() bool { s.decode(&status, "connector", "describe", name); return wanted(status) }) {
		s.t.Fatalf("connector %q is %+v", name, status)
	}
	return status
}

func (s *shell) setSecret(name, input string) {
	s.t.Helper()
	p := s.command("secret", "set", name)
	p.Stdin = strings.NewReader(input)
	p.start().wantExit(0)
}

func (s *shell) connectorFile(kind, more string) string {
	return s.file(fmt.Sprintf("name: c\ntype: %s\ntopic: t\n%s\n", kind, more))
}

// serveWithPassword returns a URL that refers to the secret PW, which must be hushed.
func serveWithPassword(t *testing.T, serve http.HandlerFunc) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != hushed {
			http.Error(w, r.Header.Get("Authorization")+" "+password, http.StatusServiceUnavailable)
			return
		}
		serve(w, r)
	}))
	t.Cleanup(server.Close)
	return strings.Replace(server.URL, "://", "://me:${{ secrets.PW }}@", 1)
}

func TestConnectorCreateReportsMistakesAtOnce(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	files := t.TempDir()
	s.startCluster("--files-dir", files)
	s.expect("cluster start --files-dir "+t.TempDir(), 1, "running with other folders")
	s.run("cluster", "shutdown")
	s.expect("cluster start --connector-dir "+files, 1, "holds the --connector-dir")
	s.run("cluster", "resume")
	const path = "parameters: {path: out}\n"
	for _, mistake := range [][3]string{
		{"file-sink", "parameters:\n  pth: out", `line 5: unknown key "parameters.pth"; did you mean "path"\?`},
		{"file-sink", path + "create_topic: false", `topic "t" does not exist`},
		{"file-sink", path + "secrets: [name: PW]", `secret "PW" is not set; run .leat secret set PW`},
		{"file-sink", path + "transforms: [uses: absent]", `"absent" does not exist`},
		{"file-sink", path + "transforms: [{uses: regex-filter, with: {regex: '('}}]", `regex`},
		{"file-sink", "parameters: {path: ../out}", `outside the node's --files-dir`},
		{"mine", "", `no online node has a --connector-dir`},
		{"flie-sink", path, `did you mean type "file-sink"\?`},
	} {
		s.expect("connector create -c "+s.connectorFile(mistake[0], mistake[1]), 1, mistake[2])
	}
	wantMatch(t, s.run("connector", "create", "--dry-run", "-c", s.connectorFile("file-sink", path)), `path: out`)
	s.expect("connector list", 0, "No connectors found")
	s.expect("secret set PW "+hushed, 2, `\Aleat: give one NAME[^/]*\z`)

	config := s.file("meta: {name: c, type: file-sink, topic: {meta: {name: wide}, partition: {count: 3}}}\nfile: {path: out}")
	s.expect("connector update -c "+config, 1, `connector "c" not found`)
	s.expect("connector create -c "+config, 0, `\Aconnector "c" created\n\z`)
	s.expect("connector create -c "+config, 1, "already exists")
	wantMatch(t, s.run("topic", "list"), `wide +3 `)
	s.expect("connector update -c "+s.connectorFile("file-sink", "parameters: {path: /out}"), 1, "was updated, but cannot run")
	s.expect("connector update -c "+config, 0, `\Aconnector "c" updated\n\z`)
}

func TestAConnectorMovesWhenItsNodeDiesAndShowsNoSecret(t *testing.T) {
	t.Parallel()
	var mu sync.Mutex
	var got []string
	endpoint := serveWithPassword(t, func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		mu.Lock()
		defer mu.Unlock()
		if !slices.Contains(got, string(body)) {
			got = append(got, string(body))
		}
	})
	s := newShell(t)
	s.startCluster("--spu", "3")
	s.run("topic", "create", "t")
	s.produce("a\nb\n")
	s.setSecret("PW", "hush/wrong\n")
	config := s.connectorFile("http-sink", "secrets: {INLINE: hush-inline}\nparameters:\n  endpoint: "+endpoint+"/?key=hush-query\n  headers: ['X-Key: hush-header']")
	create := s.command("connector", "create", "-c", config).start()
	create.wantExit(0)
	s.awaitConnector("c", func(c connectorStatus) bool { return c.Status == "retrying" && strings.Contains(c.LastError, "503") })
	logs := s.command("connector", "logs", "c", "-f").start()
	logs.stdout.await("503")
	shown := create.stderr.String() + s.run("connector", "describe", "c") + s.run("connector", "list", "-O", "yaml") + s.run("secret", "list")
	s.expect("secret delete PW", 1, `"c"`)

	s.setSecret("PW", hushed+"\r\n")
	first := s.awaitConnector("c", func(c connectorStatus) bool { return c.Out == 2 })
	nodes := s.status().Nodes
	s.signalNode(first.Node, syscall.SIGKILL)
	s.produce("c\n")
	moved := s.awaitConnector("c", func(c connectorStatus) bool {
		mu.Lock()
		defer mu.Unlock()
		return c.Node != first.Node && c.Status == "running" && slices.Equal(got, []string{"a", "b", "c"})
	})
	logs.stdout.await(fmt.Sprintf(`node %d .*running`, moved.Node))
	logs.signal(os.Interrupt)
	logs.wantExit(0)
	for _, node := range nodes {
		log, err := os.ReadFile(node.DataDir + ".out")
		check(t, err)
		shown += string(log)
	}
	if shown += logs.stdout.String(); strings.Contains(shown, "hush") || strings.Contains(shown, "bWU6aHVzaC") {
		t.Errorf("a secret is in\n%s", shown)
	}
	s.expect("connector delete c", 0, `connector "c" deleted`)
	s.expect("secret delete PW", 0, `secret "PW" deleted`)
}

func TestAForegroundSourceOutlastsItsBroker(t *testing.T) {
	t.Parallel()
	var served atomic.Int64
	endpoint := serveWithPassword(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, served.Add(1)) })
	s := newShellWithTopic(t)
	config := s.connectorFile("http-source", "parameters:\n  interval: 50ms\n  endpoint: "+endpoint)
	s.expect("connector run -c "+config, 1, `line 6: .*secret "PW" is not set; export it`)
	s.expect("connector run -c "+config+" -s "+s.file("PW hush"), 1, `\A[^\n]*line 1: expected NAME=value[^\n]*name\n\z`)

	// The outage outlasts the timeout, which must lose nothing.
	args := []string{"connector", "run", "-c", config, "--timeout", "2s", "-s", s.file("\ufeff# for c\r\n\r\nPW = " + hushed + "\r\n")}
	run := s.command(args...).start()
	run.stderr.await("msg=running")
	s.command(args...).start().wantExit(1, "already running")
	s.run("cluster", "shutdown")
	run.stderr.await("msg=retrying")
	s.run("cluster", "resume")
	run.stderr.await(`(?s)msg=retrying.*msg=running`)
	count := int(served.Load())
	wantText(t, s.run("consume", "t", "-B", "-n", strconv.Itoa(count)), sequence(count))
	run.signal(os.Interrupt)
	run.wantExit(0, `connector "c" stopped: \d+ delivered`)
}

func TestAForegroundConnectorEndsOnALastingFailure(t *testing.T) {
	t.Parallel()
	s, dir := newShellWithTopic(t), t.TempDir()
	s.produce("[1]\nno array\n")
	config := s.connectorFile("file-sink", "transforms: [uses: array-map-json]\nparameters: {path: "+filepath.Join(dir, "out")+"}")
	s.expect("connector run -c "+config, 1, "refused the record at offset 1 of partition 0")
}

func TestASecuredClustersConnectorHasTheRightsThatItNeeds(t *testing.T) {
	t.Parallel()
	s, dir, files := newShell(t), t.TempDir(), t.TempDir()
	s.run("cluster", "init", "--hosts", "node.test", "--out", dir)
	_, node := s.server("--ephemeral", "--credentials", filepath.Join(dir, "node.test"), "--files-dir", files)
	s.run("profile", "add", "admin", node.Addr, "--from", filepath.Join(dir, "admin.yaml"))
	s.setenv("LEAT_CLUSTER", "")
	check(t, os.WriteFile(filepath.Join(files, "in.txt"), []byte("[1,2]\nno array\n[3]\n"), 0o600))
	s.run("connector", "create", "-c", s.connectorFile("file-source", "parameters: {path: ., pattern: in.txt}\ntransforms: [uses: array-map-json]\non-error: dead-letter:dead"))
	wantText(t, s.run("consume", "t", "-B", "-n", "3"), "1\n2\n3\n")
	wantText(t, s.run("consume", "dead", "-B", "-n", "1"), "no array\n")

	down := s.file("{name: down, type: http-sink, topic: t, parameters: {endpoint: 'http://" + refusingAddress(t) + "'}}")
	s.expect("connector create -c "+down, 0, `connector "down" created`)
	s.awaitConnector("down", func(c connectorStatus) bool { return c.Status == "retrying" && c.Lag == 3 })
	s.expect("connector list --token-file "+s.file(s.run("token", "create", "app", "--read", "*", "--write", "*")), 1, "may not manage")
}
