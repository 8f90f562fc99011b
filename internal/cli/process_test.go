package cli_test

import (
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/leatstream/leat/client"
)

// hangGuard is far longer than any step takes. It only turns a hang into a failure.
const hangGuard = time.Minute

// A shell runs leat with a LEAT_HOME of its own.
type shell struct {
	t   testing.TB
	env []string
}

// newShell returns a shell whose cluster is a port that refuses connections.
func newShell(t testing.TB) *shell {
	s := &shell{t: t, env: append(environmentWithoutLeat(), leatVariables(t.TempDir(), refusingAddress(t))...)}
	t.Cleanup(func() { deleteCluster(t, s.env) })
	return s
}

// newShellWithTopic returns a shell with a local cluster that has an empty topic, t.
func newShellWithTopic(t testing.TB) *shell {
	s := newShell(t)
	s.startCluster()
	s.run("topic", "create", "t")
	return s
}

func (s *shell) startCluster(args ...string) {
	s.run(append([]string{"cluster", "start", "--port", "0"}, args...)...)
	s.setenv("LEAT_CLUSTER", "")
}

func (s *shell) setenv(name, value string) { s.env = append(s.env, name+"="+value) }

// run returns the output of a command that must succeed.
func (s *shell) run(args ...string) string {
	s.t.Helper()
	p := s.command(args...).start()
	p.wantExit(0)
	return p.stdout.String()
}

// produce sends lines to the topic t.
func (s *shell) produce(lines string) {
	s.t.Helper()
	s.run("produce", "t", "-f", s.file(lines))
}

func (s *shell) file(content string) string {
	path := filepath.Join(s.t.TempDir(), "file")
	check(s.t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

type nodeStatus struct {
	ID, PID            int
	Addr, HTTP         string
	Roles              []string
	Online, Controller bool
	DataDir            string `json:"data_dir"`
}

type clusterStatus struct {
	Nodes    []nodeStatus
	Problems []string
}

func (s *shell) status() (status clusterStatus) {
	s.t.Helper()
	s.decode(&status, "cluster", "status")
	return status
}

func (s *shell) node() nodeStatus {
	s.t.Helper()
	return s.status().Nodes[0]
}

func (s *shell) decode(into any, args ...string) {
	s.t.Helper()
	check(s.t, json.Unmarshal([]byte(s.run(append(args, "-O", "json")...)), into))
}

// expect runs a command, and checks its exit status and standard error.
func (s *shell) expect(command string, status int, patterns ...string) {
	s.t.Helper()
	s.command(strings.Fields(command)...).start().wantExit(status, patterns...)
}

// server starts a node in the foreground on free ports, and waits until it is ready.
func (s *shell) server(args ...string) (*process, nodeStatus) {
	s.t.Helper()
	p := s.serverCommand(args...).start()
	var ready nodeStatus
	check(s.t, json.Unmarshal([]byte(p.stdout.await(`.*\n`)), &ready))
	return p, ready
}

func (s *shell) serverCommand(args ...string) *process {
	return s.command(append([]string{"server", "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0"}, args...)...)
}

func connect(t testing.TB, address string) *client.Client {
	t.Helper()
	c, err := client.Connect(t.Context(), client.Addresses(address), client.Timeout(hangGuard))
	check(t, err)
	t.Cleanup(func() { c.Close() })
	return c
}

// A process is a run of leat, which is killed if it outlasts its test.
type process struct {
	*exec.Cmd
	t              testing.TB
	stdout, stderr *transcript
	given          []*os.File // closed here once the process has them
	exited         chan struct{}
}

func (s *shell) command(args ...string) *process {
	p := &process{Cmd: exec.CommandContext(s.t.Context(), "leat", args...), t: s.t, exited: make(chan struct{})}
	p.stdout, p.stderr = &transcript{t: s.t}, &transcript{t: s.t}
	p.Env, p.Stdout, p.Stderr = s.env, p.stdout, p.stderr
	return p
}

func (p *process) start() *process {
	p.t.Helper()
	check(p.t, p.Start())
	for _, file := range p.given {
		file.Close()
	}
	go func() {
		defer close(p.exited)
		_ = p.Wait() // wantExit looks at ProcessState
	}()
	p.t.Cleanup(func() {
		<-p.exited
		if p.t.Failed() {
			p.t.Logf("%s: %s\n%s", p.Args, p.ProcessState, p.stderr)
		}
	})
	return p
}

// pipeIn returns the way to the process's standard input.
func (p *process) pipeIn() *os.File {
	r, w := p.pipe()
	p.Stdin, p.given = r, append(p.given, r)
	return w
}

// pipeOut returns the process's standard output, which only the caller reads.
func (p *process) pipeOut() *os.File {
	r, w := p.pipe()
	p.Stdout, p.given = w, append(p.given, w)
	check(p.t, r.SetDeadline(time.Now().Add(hangGuard)))
	return r
}

func (p *process) pipe() (r, w *os.File) {
	r, w, err := os.Pipe()
	check(p.t, err)
	p.t.Cleanup(func() { r.Close(); w.Close() })
	return r, w
}

func (p *process) signal(signal os.Signal) { check(p.t, p.Process.Signal(signal)) }

func (p *process) kill() {
	p.signal(os.Kill)
	p.wantExit(-1)
}

// wantExit waits for an exit status, and matches standard error against each pattern.
func (p *process) wantExit(status int, patterns ...string) {
	p.t.Helper()
	select {
	case <-p.exited:
	case <-time.After(hangGuard):
		p.t.Fatalf("%s did not exit", p.Args)
	}
	if got := p.ProcessState.ExitCode(); got != status {
		p.t.Fatalf("%s exited with %d, want %d", p.Args, got, status)
	}
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).MatchString(p.stderr.String()) {
			p.t.Fatalf("%s did not say %q", p.Args, pattern)
		}
	}
}

// A transcript collects output as it comes.
type transcript struct {
	t    testing.TB
	mu   sync.Mutex
	text strings.Builder
}

func (tr *transcript) Write(p []byte) (int, error) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	return tr.text.Write(p)
}

func (tr *transcript) String() string {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	return tr.text.String()
}

// await returns the first match of a pattern, once there is one.
func (tr *transcript) await(pattern string) (match string) {
	tr.t.Helper()
	compiled := regexp.MustCompile(pattern)
	if !eventually(func() bool { match = compiled.FindString(tr.String()); return match != "" }) {
		tr.t.Fatalf("no %q in %.2000q", pattern, tr)
	}
	return match
}

// eventually reports whether a condition came to hold. The longer that takes, the less often it looks.
func eventually(condition func() bool) bool {
	for began := time.Now(); !condition(); {
		waited := time.Since(began)
		if waited > hangGuard {
			return false
		}
		<-time.After(min(2*time.Millisecond+waited/4, 500*time.Millisecond))
	}
	return true
}

func write(t testing.TB, w io.Writer, text string) {
	t.Helper()
	_, err := io.WriteString(w, text)
	check(t, err)
}

func wantText(t testing.TB, got, want string) {
	t.Helper()
	if got != want {
		t.Fatalf("got %d bytes, %.200q; want %d, %.200q", len(got), got, len(want), want)
	}
}
