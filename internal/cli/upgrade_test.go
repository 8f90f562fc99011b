package cli_test

import (
	"bufio"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/leatstream/leat/internal/node"
	"github.com/leatstream/leat/internal/nodetest"
	"github.com/leatstream/leat/internal/testcluster"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

// sudoStandIn has the test do what it is asked, and waits for that.
const sudoStandIn = `sudo() { echo "sudo $*"; read -r done; }` + "\n"

func TestARollingUpgradeByTheManual(t *testing.T) {
	t.Parallel()
	c := nodetest.StartCluster(nodetest.NewGuard(t, 3*hangGuard), 1, testcluster.DefaultRoles(3), func(cfg *node.Config) {
		cfg.Version = &leatv1.Version{Release: "v1", Protocol: 1, OldestProtocol: 1}
	})
	s := newShell(t)
	s.setenv("LEAT_CLUSTER", strings.Join(c.Addrs(), ","))
	s.run("topic", "create", "t", "-p", "3", "-r", "3")
	traffic := s.startTraffic()

	for i, mixed := range []string{"v1 on nodes 2 and 3; v2 on node 1", "v1 on node 3; v2 on nodes 1 and 2", ""} {
		s.upgrade(c, i+1, &leatv1.Version{Release: "v2", Protocol: 2, OldestProtocol: 1})
		status := s.run("cluster", "status")
		wantMatch(t, status, fmt.Sprintf(`(?m)^%d .* online +\w+ +v2 +2 `, i+1))
		_, said, _ := strings.Cut(status, "The releases are mixed: ")
		wantText(t, strings.TrimSuffix(said, ".\n"), mixed)
		traffic.awaitMore()
	}
	traffic.finish()
}

// upgrade runs the manual's commands for one machine.
func (s *shell) upgrade(c *nodetest.Cluster, id int, to *leatv1.Version) {
	commands, err := procedure("Upgrade")
	c.Must(err)
	cmd := exec.CommandContext(c.Ctx, "sh", "-ec", sudoStandIn+commands)
	cmd.Dir, cmd.Env, cmd.Stderr = s.t.TempDir(), s.env, s.t.Output()
	answers, err := cmd.StdinPipe()
	c.Must(err)
	output, err := cmd.StdoutPipe()
	c.Must(err)
	c.Must(cmd.Start())
	for lines := bufio.NewScanner(output); lines.Scan(); {
		switch lines.Text() {
		case "sudo apt install ./leat_*.deb":
			c.Member(id).Config.Version = to
		case "sudo systemctl restart leat":
			c.Stop(id)
			c.Member(id).Launch() // systemd does not wait either
		default:
			wantText(s.t, lines.Text(), "The cluster is healthy.")
			continue
		}
		write(s.t, answers, "\n")
	}
	c.Must(cmd.Wait())
}
