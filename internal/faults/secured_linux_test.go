//go:build interop

package faults

import (
	"crypto/tls"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc"

	"github.com/leatstream/leat/internal/config"
	"github.com/leatstream/leat/internal/credentials"
	"github.com/leatstream/leat/internal/nodetest"
	"github.com/leatstream/leat/internal/wire"
)

// scpStandIn copies to a host's home folder, which is under HOMES.
const scpStandIn = `#!/bin/bash
to=${!#}
exec cp "${@:1:$#-1}" "$HOMES/${to/:/\/}"
`

// An operator types the commands of docs/security.md and docs/operations.md, in a home folder.
type operator struct {
	nodetest.Guard
	t           *testing.T
	manual      string
	homes, home string
	env         []string
}

func newOperator(t *testing.T, guard nodetest.Guard) *operator {
	security, err := os.ReadFile("../../docs/security.md")
	guard.Must(err)
	operations, err := os.ReadFile("../../docs/operations.md")
	guard.Must(err)
	self, err := os.Executable()
	guard.Must(err)
	o, bin := &operator{Guard: guard, t: t, manual: string(security) + string(operations), homes: t.TempDir(), home: t.TempDir()}, t.TempDir()
	o.Must(os.Symlink(self, filepath.Join(bin, "leat")))
	o.Must(os.WriteFile(filepath.Join(bin, "scp"), []byte(scpStandIn), 0o700))
	o.env = []string{runAs + "=1", raceSettings, "PATH=" + bin + ":" + os.Getenv("PATH"), "HOME=" + o.home, "HOMES=" + o.homes}
	return o
}

// blocks returns the shell blocks under a heading.
func (o *operator) blocks(heading string, want int) (blocks []string) {
	o.t.Helper()
	_, section, _ := strings.Cut(o.manual, "\n## "+heading+"\n")
	section, _, _ = strings.Cut(section, "\n## ")
	for _, match := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(section, -1) {
		blocks = append(blocks, match[1])
	}
	if len(blocks) != want {
		o.t.Fatalf("%q has %d blocks of commands, not %d", heading, len(blocks), want)
	}
	return blocks
}

func (o *operator) run(commands string) string {
	o.t.Helper()
	return o.runIn(o.home, commands)
}

func (o *operator) runIn(dir, commands string) string {
	o.t.Helper()
	cmd := child("bash", "-ec", commands)
	cmd.Dir, cmd.Env = dir, o.env
	output, err := cmd.CombinedOutput()
	o.t.Logf("%s%s", commands, output)
	o.Must(err)
	return string(output)
}

func (o *operator) credentialsOf(id int) *credentials.Folder {
	o.t.Helper()
	folder, err := credentials.Open(filepath.Join(o.home, "credentials", ip(id)))
	o.Must(err)
	return folder
}

// serves reports whether both of a node's ports show the certificate that the operator has for it.
func (o *operator) serves(id int, trust *tls.Config) bool {
	o.t.Helper()
	return !slices.ContainsFunc([]string{":9003", ":9001"}, func(port string) bool {
		conn, err := tls.Dial("tcp", ip(id)+port, trust)
		o.Must(err)
		defer conn.Close()
		return !conn.ConnectionState().PeerCertificates[0].Equal(o.credentialsOf(id).Certificate())
	})
}

// setUpThreeMachines must be called inOwnNetwork. It returns what the last commands print.
func (o *operator) setUpThreeMachines() (n *namespaces, status string) {
	setUp := o.blocks("Set up three machines", 3)
	n, sites := layOutNamespaces(o.t, o.Guard, 3)
	for i := range sites {
		home := filepath.Join(o.homes, ip(i+1))
		o.Must(os.Mkdir(home, 0o700))
		sites[i].typed = &typed{command: setUp[1], dir: home, env: o.env, dataDir: filepath.Join(home, "leat-data")}
	}
	o.run(setUp[0])
	n.processes = startProcesses(o.t, o.Guard, sites, grpc.WithTransportCredentials(wire.Transport(o.credentialsOf(1).AsNode())))
	return n, o.run(setUp[2])
}

// lendAdminRights gives them to this process's clients.
func (o *operator) lendAdminRights() (trust *tls.Config) {
	var admin config.Access
	o.Must(config.ReadYAML(filepath.Join(o.home, "credentials", "admin.yaml"), &admin.Profile))
	trust, err := admin.TLSConfig()
	o.Must(err)
	o.t.Setenv("LEAT_TOKEN", admin.Token)
	o.t.Setenv("LEAT_CA_CERT", filepath.Join(o.home, "credentials", "ca.crt"))
	return trust
}

func TestInteropASecuredClusterSetUpByTheManual(t *testing.T) {
	inOwnNetwork(t, func() {
		guard := nodetest.NewGuard(t, 3*time.Minute)
		o := newOperator(t, guard)
		n, status := o.setUpThreeMachines()
		for _, id := range n.IDs() {
			if !regexp.MustCompile(fmt.Sprintf(`%[1]s:9003.*%[1]s:9001`, ip(id))).MatchString(status) || !strings.Contains(status, "is healthy") {
				t.Fatalf("node %d is not as it should be", id)
			}
		}
		o.run(o.blocks("Connect a client", 1)[0])

		trust := o.lendAdminRights()
		maxPause = 2 * time.Millisecond // this process runs no other trial
		r := startTrial(t, guard, n, 1, 3)

		former := o.credentialsOf(1).Certificate()
		o.run(o.blocks("Renew a certificate", 1)[0])
		if former.Equal(o.credentialsOf(1).Certificate()) {
			t.Fatal("nothing was renewed")
		}
		for _, id := range n.IDs() {
			r.Until("a node serves its new certificate", func() bool { return o.serves(id, trust) })
			r.awaitProgress()
		}
		for _, id := range n.IDs() {
			n.Stop(id)
			r.awaitProgress()
			n.Start(id)
			r.awaitHealthy()
			r.awaitProgress()
		}
		r.finish()
	})
}
