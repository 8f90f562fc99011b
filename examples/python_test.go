//go:build interop

package examples_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/leattest"
	"github.com/leatstream/leat/leattest/services"
)

// newPython returns the example with its stubs, made by the command that its README gives.
func newPython(t *testing.T) workspace {
	w := newWorkspace(t, "python", "*.py", "pyproject.toml")
	readme, err := os.ReadFile("python/README.md")
	check(t, err)
	w.run("", "sh", "-c", regexp.MustCompile(`python3 -m grpc_tools.*`).FindString(string(readme)))
	return w
}

func TestInteropEveryProtoImportsInPython(t *testing.T) {
	t.Parallel()
	protos, err := filepath.Glob("../proto/leat/v1/*.proto")
	check(t, err)
	script := []byte("import leat\n")
	for _, path := range protos {
		script = fmt.Appendf(script, "import leat.v1.%s_pb2, leat.v1.%[1]s_pb2_grpc\n", strings.TrimSuffix(filepath.Base(path), ".proto"))
	}
	newPython(t).run(string(script), "python3", "-")
}

func TestInteropPytestHasANodeOfItsOwn(t *testing.T) {
	t.Parallel()
	bin := t.TempDir()
	workspace{t, "..", os.Environ()}.run("", "go", "build", "-o", bin, "./cmd/leat")
	python := newPython(t).with(t, "PATH="+bin+string(os.PathListSeparator)+os.Getenv("PATH"))

	t.Run("whatever the developer's variables say", func(t *testing.T) {
		own, temporary := leattest.Start(t, leattest.Secure()), t.TempDir()
		w := python.with(t, "TMPDIR="+temporary, "LEAT_CLUSTER="+own.Addr(), "LEAT_JOIN="+own.Addr(), "LEAT_TOKEN="+own.Token(), "LEAT_CA_CERT=missing")
		t.Log(w.run("", "python3", "-m", "pytest", "-q"))
		if left := dataFolders(t, temporary); len(left) > 0 {
			t.Errorf("it left %v behind", left)
		}
	})

	t.Run("which ends when pytest is killed", func(t *testing.T) {
		temporary := t.TempDir()
		w := python.with(t, "TMPDIR="+temporary)
		const stuck = "import signal\ndef test(topic):\n    print('ready', flush=True)\n    signal.pause()\n"
		check(t, os.WriteFile(filepath.Join(w.dir, "stuck.py"), []byte(stuck), 0o644))
		pytest := w.startPython("-m", "pytest", "-qs", "stuck.py")
		if line := <-pytest.lines; line != "ready" || len(dataFolders(t, temporary)) != 1 {
			t.Fatalf("pytest said %q, and the data folders are %v", line, dataFolders(t, temporary))
		}
		pytest.kill() // which waits for the end of its standard error, and so for the node that shares it
		if left := dataFolders(t, temporary); len(left) > 0 {
			t.Errorf("it left %v behind", left)
		}
	})
}

func dataFolders(t *testing.T, temporary string) []string {
	folders, err := filepath.Glob(filepath.Join(temporary, "leat-*"))
	check(t, err)
	return folders
}

// Small and compressed records take far more room in a reply than in the log.
func TestInteropABacklogStaysWithinPythonsMessageLimit(t *testing.T) {
	t.Parallel()
	cluster := leattest.Start(t, services.All())
	check(t, cluster.Client().Admin().CreateTopic(t.Context(), "backlog", client.Partitions(8)))
	p, err := cluster.Client().Producer(t.Context(), "backlog", client.Compress(client.Zstd))
	check(t, err)
	for size, count := range map[int]int{0: 500_000, 900_000: 40} {
		for range count {
			check(t, p.Send(t.Context(), client.Record{Value: make([]byte, size)}))
		}
	}
	check(t, p.Close(t.Context()))

	script, err := os.ReadFile("testdata/count.py")
	check(t, err)
	if got := newPython(t).with(t, cluster.Env()...).run(string(script), "python3", "-", "backlog"); got != "500040 500040\n" {
		t.Errorf("Fetch and Subscribe counted %s", got)
	}
}
