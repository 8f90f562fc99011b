package cli_test

import (
	"fmt"
	"hash/crc32"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestServerPrintsOneLineAndStopsCleanly(t *testing.T) {
	t.Parallel()
	for _, signal := range []os.Signal{syscall.SIGTERM, os.Interrupt} {
		s := newShell(t)
		temporary := t.TempDir()
		s.setenv("TMPDIR", temporary)
		server, node := s.server("--ephemeral")
		s.run("topic", "create", "t", "--cluster", node.Addr)
		response, err := http.Get("http://" + node.HTTP + "/readyz")
		check(t, err)
		response.Body.Close()
		if response.StatusCode != http.StatusOK || len(listFiles(t, temporary)) == 0 {
			t.Fatalf("/readyz says %s, and its files are %v", response.Status, listFiles(t, temporary))
		}

		server.signal(signal)
		server.wantExit(0)
		wantText(t, server.stdout.String(), fmt.Sprintf(`{"addr":%q,"http":%q}`+"\n", node.Addr, node.HTTP))
		if left, _ := os.ReadDir(temporary); len(left) > 0 {
			t.Errorf("it left %v behind", left)
		}
	}
}

func TestAFlagBeatsAVariableWhichBeatsTheFile(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	dir := t.TempDir()
	s.setenv("LEAT_CONFIG", s.file("id: 3\ndata_dir: "+dir+"\nadvertise: from-file.test:1\n"))
	want := func(addr, row string, args ...string) {
		t.Helper()
		server, node := s.server(args...)
		wantText(t, node.Addr, addr)
		server.stderr.await(row)
		server.kill()
	}
	want("from-file.test:1", "data_dir="+regexp.QuoteMeta(dir))
	s.setenv("LEAT_ADVERTISE", "from-variable.test:2")
	want("from-variable.test:2", "data_dir="+regexp.QuoteMeta(dir))
	s.setenv("TMPDIR", t.TempDir())
	want("from-flag.test:3", `data_dir=\S+/leat-\d+`, "--advertise", "from-flag.test:3", "--ephemeral")
	s.serverCommand("--id", "4").start().wantExit(1, "belongs to node 3")
}

func TestServerNamesAPortThatIsTaken(t *testing.T) {
	t.Parallel()
	taken := newLink(t).address()
	newShell(t).serverCommand("--ephemeral", "--listen", taken).start().wantExit(1, taken+".*in use; choose another with --listen")
}

// S9: two processes on one folder.
func TestASecondServerLeavesABusyDataFolderAlone(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	dir := t.TempDir()
	first, node := s.server("--data-dir", dir)
	s.setenv("LEAT_CLUSTER", node.Addr)
	s.run("topic", "create", "t")
	s.produce("kept\n")
	refusal := regexp.QuoteMeta(dir) + " is in use"
	s.serverCommand("--data-dir", dir).start().wantExit(1, refusal)
	wantText(t, s.run("consume", "t", "-Bd"), "kept\n")

	first.pause()
	before := listFiles(t, dir)
	s.serverCommand("--data-dir", dir).start().wantExit(1, refusal)
	if diff := cmp.Diff(before, listFiles(t, dir)); diff != "" {
		t.Errorf("the second server changed files:\n%s", diff)
	}

	first.kill()
	_, node = s.server("--data-dir", dir)
	wantText(t, s.run("consume", "t", "-Bd", "--cluster", node.Addr), "kept\n")
}

// pause returns once every thread of the process has stopped.
func (p *process) pause() {
	p.signal(syscall.SIGSTOP)
	_, err := syscall.Wait4(p.Process.Pid, nil, syscall.WUNTRACED, nil)
	check(p.t, err)
}

// listFiles returns each file's time and checksum by its path.
func listFiles(t testing.TB, dir string) map[string]string {
	files := map[string]string{}
	check(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		content, err := os.ReadFile(path)
		files[path] = fmt.Sprintf("%s %x", info.ModTime(), crc32.ChecksumIEEE(content))
		return err
	}))
	return files
}

func TestWritesResumeAfterASegmentLosesItsTail(t *testing.T) {
	t.Parallel()
	s := newShellWithTopic(t)
	s.produce("a\nb\n")
	s.produce("c\n")
	node := s.node()
	check(t, syscall.Kill(node.PID, syscall.SIGKILL))
	s.run("cluster", "shutdown") // it waits for the process to be gone

	var segments []string
	for path := range listFiles(t, node.DataDir) {
		if strings.HasSuffix(path, ".log") {
			segments = append(segments, path)
		}
	}
	if len(segments) != 1 {
		t.Fatalf("the files that end in .log are %v, want only the one segment", segments)
	}
	info, err := os.Stat(segments[0])
	check(t, err)
	check(t, os.Truncate(segments[0], info.Size()-7))

	s.run("cluster", "resume")
	s.produce("x\n")
	// The journal still has what was cut.
	wantText(t, s.run("consume", "t", "-Bd"), "a\nb\nc\nx\n")
	log, err := os.ReadFile(node.DataDir + ".out")
	check(t, err)
	if !strings.Contains(string(log), segments[0]+" bytes=7") {
		t.Errorf("the cut is not in the node's log:\n%s", log)
	}

	s.run("cluster", "shutdown")
	check(t, os.RemoveAll(node.DataDir))
	resume := s.command("cluster", "resume")
	if err := resume.Run(); err == nil || !strings.Contains(resume.stderr.String(), "has lost its data folder") {
		t.Errorf("resume without a data folder: %v: %s", err, resume.stderr)
	}
}

func TestServerStopsWhileItWaitsForItsPeers(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	peer := newLink(t) // it accepts connections, and leads nowhere
	dir := t.TempDir()
	s.setenv("LEAT_PEERS", peer.address()+", "+refusingAddress(t))
	server := s.serverCommand("--data-dir", dir).start()
	server.stderr.await("(?i)waiting")
	server.signal(syscall.SIGTERM)
	server.wantExit(0)
	wantText(t, server.stdout.String(), "")
}

func TestAServerThatIsRemovedOrReplacedExitsAndSaysWhy(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	_, first := s.server("--data-dir", t.TempDir())
	s.setenv("LEAT_CLUSTER", first.Addr)
	s.setenv("LEAT_CONFIG", s.file("roles: [spu]\njoin: "+first.Addr+"\n"))
	second, _ := s.server("--data-dir", t.TempDir())
	second.pause()
	s.expect("node replace 2", 0, `any --credentials:\s+leat server --data-dir DIR --id 2 --roles spu .* --join `+first.Addr)
	second.signal(syscall.SIGCONT)
	second.wantExit(1, `leat: .*replaced`)

	successor, _ := s.server("--data-dir", t.TempDir(), "--id", "2", "--peers", first.Addr) // which beats the file's join
	s.awaitHealth()
	s.expect("node remove 2", 0)
	successor.wantExit(1, `leat: .*removed`)
}
