//go:build interop

package deploy

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// A shell runs commands in a folder outside the checkout.
type shell struct {
	t   *testing.T
	dir string
	env []string
}

// newShell gives its commands the checkout's path in CHECKOUT.
func newShell(t *testing.T) shell {
	checkout, err := filepath.Abs("..")
	if err != nil {
		t.Fatal(err)
	}
	return shell{t, t.TempDir(), append(os.Environ(), "CHECKOUT="+checkout)}
}

func (s shell) with(env ...string) shell {
	s.env = slices.Concat(s.env, env)
	return s
}

func (s shell) run(commands string) string {
	s.t.Helper()
	cmd := exec.Command("bash", "-euo", "pipefail", "-c", commands)
	var complaints bytes.Buffer
	cmd.Dir, cmd.Env, cmd.Stderr = s.dir, s.env, &complaints
	output, err := cmd.Output()
	if err != nil {
		s.t.Fatalf("%s\n%v\n%s%s", commands, err, output, &complaints)
	}
	return strings.TrimSpace(string(output))
}

func (s shell) want(commands string, parts ...string) {
	s.t.Helper()
	output := s.run(commands)
	for _, part := range parts {
		if !strings.Contains(output, part) {
			s.t.Errorf("%s\ndoes not print %q:\n%s", commands, part, output)
		}
	}
}

// publish commits the checkout's files as they are to a new repository, in the folder leat.
func (s shell) publish() {
	s.t.Helper()
	s.run(`git init -q -b main leat
		git -C "$CHECKOUT" ls-files -z --cached --others --exclude-standard | tar -C "$CHECKOUT" --null --ignore-failed-read -T - -c | tar -C leat -x
		cd leat
		git add -A
		git -c user.name=test -c user.email=test@example.com commit -qm release`)
}

// doesTheMainJob runs the demo, away from the checkout, with the leat in a folder.
func (s shell) doesTheMainJob(bin string) {
	s.t.Helper()
	s.want(`mkdir -p demo/smartmodules/xml
		cp "$CHECKOUT"/examples/{demo.sh,transforms.yaml} demo
		cp "$CHECKOUT"/examples/smartmodules/xml/stations.xml demo/smartmodules/xml
		PATH="$(realpath `+bin+`):$PATH" bash demo/demo.sh`, `"BikesCount"`, `"BIKESCOUNT"`)
}
