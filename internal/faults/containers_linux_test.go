//go:build interop

package faults

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/leatstream/leat/internal/nodetest"
)

// A container is a command of the image, with what a container engine would give it.
type container struct {
	host      int
	args, env []string
	mounts    []mount
}

type mount struct {
	from, to string
	readOnly bool
}

// A yard stands in for a container engine. It runs the image's own files, read-only, as the
// image's user, who has no capabilities.
type yard struct {
	nodetest.Guard
	t             *testing.T
	network       *namespaces
	root, volumes string
	// These are from the Dockerfile.
	user, workDir string
	imageEnv      []string
	running       map[int]*exec.Cmd
}

// newYard must be called inOwnNetwork. Host i+1 has the names in names[i].
func newYard(t *testing.T, guard nodetest.Guard, names []string) *yard {
	y := &yard{Guard: guard, t: t, root: t.TempDir(), volumes: t.TempDir(), running: map[int]*exec.Cmd{}}
	y.network, _ = layOutNamespaces(t, guard, len(names))
	self, err := os.Executable()
	y.Must(err)
	y.output(child("../../deploy/image/stage", self, y.root))

	dockerfile, err := os.ReadFile("../../deploy/image/Dockerfile")
	y.Must(err)
	last := func(instruction string) string {
		return regexp.MustCompile(`(?s).*\n` + instruction + ` ([^\n]*)`).FindStringSubmatch(string(dockerfile))[1]
	}
	y.user, _, _ = strings.Cut(last("USER"), ":")
	y.workDir, y.imageEnv = last("WORKDIR"), append(strings.Fields(last("ENV")), runAs+"=1")

	var hosts strings.Builder
	for i, name := range names {
		fmt.Fprintln(&hosts, ip(i+1), name)
	}
	y.Must(os.WriteFile(filepath.Join(y.root, "etc/hosts"), []byte(hosts.String()), 0o644))
	t.Cleanup(func() {
		for _, cmd := range y.running {
			_, _ = cmd.Process.Kill(), cmd.Wait()
		}
	})
	return y
}

// volume returns a folder that lasts as long as the test.
func (y *yard) volume(name string) string {
	dir := filepath.Join(y.volumes, name)
	y.Must(os.MkdirAll(dir, 0o755))
	return dir
}

func (y *yard) command(c container) *exec.Cmd {
	script := []string{fmt.Sprintf("mount --bind -o ro %[1]s %[1]s", y.root)}
	for _, m := range append([]mount{{from: "/proc", to: "/proc"}, {from: "/dev", to: "/dev"}}, c.mounts...) {
		at := filepath.Join(y.root, m.to)
		y.Must(os.MkdirAll(at, 0o755))
		script = append(script, fmt.Sprintf("mount --rbind %s %s", m.from, at))
		if m.readOnly {
			script = append(script, "mount -o remount,bind,ro "+at)
		}
	}
	script = append(script, fmt.Sprintf(`exec unshare --map-user %[1]s --map-group %[1]s --root %s --wd %s leat "$@"`, y.user, y.root, y.workDir))
	cmd := child(slices.Concat(y.network.enters[c.host], []string{"unshare", "--mount", "sh", "-ec", strings.Join(script, "\n"), "sh"}, c.args)...)
	cmd.Env = slices.Concat(y.imageEnv, c.env)
	return cmd
}

// output runs a command to its end.
func (y *yard) output(cmd *exec.Cmd) string {
	y.t.Helper()
	cmd.Stderr = y.t.Output()
	output, err := cmd.Output()
	if err != nil {
		y.t.Fatalf("%s: %v\n%s", cmd, err, output)
	}
	return string(output)
}

func (y *yard) start(c container) {
	cmd := y.command(c)
	cmd.Stderr = labelled{y.t.Output(), fmt.Sprintf("host %d: ", c.host)}
	y.Must(cmd.Start())
	y.running[c.host] = cmd
}

func (y *yard) stop(c container) {
	cmd := y.running[c.host]
	delete(y.running, c.host)
	y.Must(cmd.Process.Signal(syscall.SIGTERM))
	y.Must(cmd.Wait())
}
