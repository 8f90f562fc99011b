package custom_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/connector/connectortest"
	"github.com/leatstream/leat/leattest"
)

// A site is a cluster, and a --connector-dir with a shell script named "mine".
type site struct {
	connectortest.Options
	t      *testing.T
	client *client.Client
}

func newSite(t *testing.T, script string) *site {
	t.Parallel()
	s := &site{t: t, client: leattest.Start(t).Client()}
	s.ExecutableDir, s.StateDir = filepath.Join(t.TempDir(), "connectors"), t.TempDir()
	s.must(os.Mkdir(s.ExecutableDir, 0o700))
	s.install("mine", script)
	return s
}

func (s *site) install(name, script string) {
	syscall.ForkLock.RLock() // a fork would hold it open for writing, and so keep it from running
	defer syscall.ForkLock.RUnlock()
	s.must(os.WriteFile(filepath.Join(s.ExecutableDir, name), []byte("#!/bin/sh\n"+script+"\n"), 0o700))
}

func (s *site) must(err error) {
	if s.t.Helper(); err != nil {
		s.t.Fatal(err)
	}
}

func (s *site) start(more string) *connectortest.Run {
	return s.Start(s.t, s.client, "name: c\ntype: mine\ntopic: t\n"+more)
}

func (s *site) sink(more string, values ...string) *connectortest.Run {
	connectortest.Produce(s.t, s.client, "t", values...)
	return s.start("direction: sink\n" + more)
}

func (s *site) expect(want ...string) {
	s.t.Helper()
	if diff := cmp.Diff(want, connectortest.Values(s.t, s.client, "t", connectortest.All)); diff != "" {
		s.t.Errorf("%.2000s", diff)
	}
}

// written returns the file "out" in the script's working folder.
func (s *site) written() string {
	text, _ := os.ReadFile(filepath.Join(s.StateDir, "out"))
	return string(text)
}

func (s *site) awaitWritten(run *connectortest.Run, want string) {
	s.t.Helper()
	run.Await(func(connectortest.Status) bool { return len(s.written()) >= len(want) })
	if got := s.written(); got != want {
		s.t.Fatalf("the script wrote %.200q, want %.200q", got, want)
	}
}

func expectError(t *testing.T, err any, want string) {
	if t.Helper(); !strings.Contains(fmt.Sprint(err), want) {
		t.Errorf("got %v, want %q in it", err, want)
	}
}

const showsItsStart = `printf '%s\n' "$@"; tr '\0' '\n' < /proc/$$/environ`

func TestArgumentsAndEnvironment(t *testing.T) {
	s := newSite(t, showsItsStart)
	s.must(s.start(`
secrets: {TOKEN: "a b=$c"}
parameters:
  z_text: "$(touch x); 'a_b' *"
  quoted: "10.0"
  json: '[1]'
  numbers: [1.50, 007]
  fraction: 1.50
  round: 100.
  whole: 100
  large: 12345678901234567890.0
  map: {b: [1.0, x], a: ""}
  none: []
`).Wait())
	s.expect("--z-text=$(touch x); 'a_b' *", "--quoted=10.0", "--json=[1]", "--numbers=1.50", "--numbers=007", "--fraction=1.5",
		"--round=100", "--whole=100", "--large=12345678901234567890", "--map=a:", `--map=b:[1.0,"x"]`,
		"PATH=/usr/local/bin:/usr/bin:/bin", "TOKEN=a b=$c")
}

func TestASecretsNameCannotLoadCode(t *testing.T) {
	parse := func(name string) error {
		_, err := connectortest.Parse(fmt.Sprintf("{name: c, type: mine, topic: t, secrets: {%q: value}}", name))
		return err
	}
	for name := range strings.FieldsSeq(`LD_PRELOAD LD_AUDIT PATH BASH_ENV ENV SHELLOPTS PS4 IFS HOME PYTHONPATH PYTHONSTARTUP PERL5OPT
		RUBYOPT NODE_OPTIONS JAVA_TOOL_OPTIONS _JAVA_OPTIONS CLASSPATH GCONV_PATH OPENSSL_CONF GIT_SSH_COMMAND DYLD_INSERT_LIBRARIES
		npm_config_prefix ZDOTDIR SSL_CERT_FILE LD_PRELOAD=x BASH_FUNC_echo%%`) {
		expectError(t, parse(name), name)
	}
	for name := range strings.FieldsSeq("foo API_TOKEN MQTT_URL AWS_SECRET_ACCESS_KEY AWS_PROFILE PGPASSWORD GIT_TOKEN LDAP_PASSWORD") {
		if err := parse(name); err != nil {
			t.Error(err)
		}
	}
}

func TestNothingOutsideTheFolderIsRun(t *testing.T) {
	s := newSite(t, "echo inside")
	s.install("../outside", "echo outside")
	outside := filepath.Join(s.ExecutableDir, "../outside")
	for name, target := range map[string]string{"relative": "../outside", "absolute": outside, "up": "..", "alias": "mine"} {
		s.must(os.Symlink(target, filepath.Join(s.ExecutableDir, name)))
	}
	s.must(os.WriteFile(filepath.Join(s.ExecutableDir, "plain"), nil, 0o600))
	config := func(kind string) string { return fmt.Sprintf("{name: c, type: %q, topic: t}", kind) }
	for _, kind := range []string{"../outside", outside, "up/outside", "..", "mine; ../outside"} {
		_, err := s.Parse(config(kind))
		expectError(t, err, "not a valid name")
	}
	for kind, want := range map[string]string{
		"relative": "leads outside", "absolute": "leads outside", "up": "leads outside", "uname": "neither built in", "plain": "chmod",
	} {
		expectError(t, s.Start(t, s.client, config(kind)).Wait(), want)
	}
	expectError(t, connectortest.Start(t, s.client, config("uname")).Wait(), "--connector-dir")
	s.must(s.Start(t, s.client, config("alias")).Wait())
	s.expect("inside")
}

func TestASourceIsToldWhatIsStored(t *testing.T) {
	s := newSite(t, `printf 'one\r\n'; read -r n; echo "told $n"; read -r n; printf "told $n"`)
	s.must(s.start("").Wait())
	s.expect("one", "told 1", "told 2")
}

func TestASourceNeedNotReadItsInput(t *testing.T) {
	s := newSite(t, "exec <&-; seq 30000")
	run := s.start("")
	if s.must(run.Wait()); run.Status().Records != 30000 {
		t.Errorf("%+v", run.Status())
	}
}

func TestAFailedSourceIsStartedAgain(t *testing.T) {
	s := newSite(t, `[ -e ran ] && exec echo two; touch ran; printf 'one\nhal'; echo "no luck with $TOKEN" >&2; exit 3`)
	run := s.start("secrets: {TOKEN: hunter22}")
	s.must(run.Wait())
	s.expect("one", "two")
	expectError(t, run.Log(), "exit status 3: no luck with ***")
}

func TestASourceOfJSONLines(t *testing.T) {
	s := newSite(t, `printf '%s\n' '{"key":"k","value":"a\nb"}' '' 'nonsense' '{"value":"c"}'
		while read -r n && [ "$n" != 3 ]; do :; done`)
	expectError(t, s.Start(t, s.client, "{name: c, type: mine, topic: other, protocol: jsonl}").Wait(), "line 3 from mine is not a record")
	s.must(s.start("protocol: jsonl\non-error: skip").Wait())
	s.expect("a\nb", "c")
	if key := connectortest.Records(t, s.client, "t", 1)[0].Key; string(key) != "k" {
		t.Errorf("the key is %q", key)
	}
}

func TestALongLineFollowsOnError(t *testing.T) {
	s := newSite(t, `echo one; head -c 500000 /dev/zero; printf '\n%2000s\ntwo\n' x`)
	s.must(s.client.Admin().CreateTopic(t.Context(), "t", client.MaxRecordSize(1024)))
	s.must(s.start("on-error: skip").Wait())
	s.expect("one", "two")
}

func TestStandardErrorIsBounded(t *testing.T) {
	s := newSite(t, `echo first >&2; head -c 1000000 /dev/zero >&2; seq 50000 >&2`)
	run := s.start("")
	s.must(run.Wait())
	for _, want := range []string{"first", "too long to log", "lines_left_out"} {
		expectError(t, run.Log(), want)
	}
	if n := strings.Count(run.Log(), "\n"); n > 5000 {
		t.Errorf("the log has %d lines", n)
	}
}

func TestASinkIsGivenAgainWhatItDidNotConfirm(t *testing.T) {
	s := newSite(t, `n=0; while read -r line; do
		echo "$line" >> out; [ "$line" = two ] && mkdir failed && exit 1
		n=$((n + 1)); echo "some chatter"; echo $n
	done`)
	run := s.sink("", "one", "two", "three")
	run.AwaitRecords(3)
	s.awaitWritten(run, "one\ntwo\ntwo\nthree\n")
}

func TestASinkNeedNotConfirm(t *testing.T) {
	s := newSite(t, "cat >> out")
	large := strings.Repeat("x", 300<<10)
	run := s.sink("", "one", large)
	s.awaitWritten(run, "one\n"+large+"\n")
	if run.Status().Records != 0 {
		t.Errorf("before the exit: %+v", run.Status())
	}
	s.must(run.Stop())
	s.awaitWritten(s.sink("", "two"), "one\n"+large+"\ntwo\n")
}

func TestExitStatus0DoesNotConfirmWhatWasNotRead(t *testing.T) {
	s := newSite(t, `read -r line && echo "$line" >> out`)
	s.awaitWritten(s.sink("", "one", "two", "three"), "one\ntwo\nthree\n")
}

func TestASinkCannotConfirmTooMany(t *testing.T) {
	s := newSite(t, "read -r line; echo 2; cat")
	expectError(t, s.sink("", "one").Wait(), "confirmed 2 records of the 1")
}

func TestALineBreakFollowsOnError(t *testing.T) {
	for name, script := range map[string]string{
		"confirming": `while read -r line; do echo "$line" >> out; echo $((n += 1)); done`,
		"silent":     "cat >> out",
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, script)
			expectError(t, s.sink("", "one", "t\nwo", "three", "fo\nur", "five").Wait(), "line break")
			s.awaitWritten(s.sink("on-error: skip"), "one\nthree\nfive\n")
		})
	}
}

func TestASinkOfJSONLines(t *testing.T) {
	s := newSite(t, `read -r line; printf %s "${line#*Z\",}" > out; echo 1; cat`)
	run := s.sink("protocol: jsonl", "a\nb")
	run.AwaitRecords(1)
	expectError(t, s.written(), `"key":null,"value":"a\nb"`)
}

func TestTheExampleGoesOnFromItsPlace(t *testing.T) {
	s := newSite(t, "")
	s.ExecutableDir = "../../../examples/connectors/bin"
	for limit := 2; limit <= 3; limit++ {
		s.must(s.Start(t, s.client, fmt.Sprintf("{name: c, type: counter-source, topic: t, parameters: {limit: %d}}", limit)).Wait())
	}
	s.expect(`{"number":1}`, `{"number":2}`, `{"number":3}`)
}
