package cli_test

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestReachingASecuredNode(t *testing.T) {
	t.Parallel()
	s, dir, other := newShell(t), t.TempDir(), t.TempDir()
	s.run("cluster", "init", "--hosts", "node.test", "--out", dir)
	s.run("cluster", "init", "--hosts", "node.test", "--out", other)
	ca, folder := " --ca-cert "+filepath.Join(dir, "ca.crt"), filepath.Join(dir, "node.test")
	_, node := s.server("--ephemeral", "--config", s.file("credentials: "+folder))
	s.run("profile", "add", "admin", node.Addr, "--from", filepath.Join(dir, "admin.yaml"))

	s.setenv("LEAT_CLUSTER", node.Addr)
	s.expect("topic list", 1, `\Aleat: the node at \S+ speaks only TLS; use its profile.*\n\z`)
	s.expect("topic list --tls", 1, `not trusted here, "CN=leat CA \w+"; name the cluster's ca.crt`)
	s.expect("topic list --domain other.test"+ca, 1, `for node.test, localhost, 127.0.0.1, ::1, and not for other.test; use one`)
	s.expect("topic list --domain node.test"+ca, 1, `needs a token`)

	s.setenv("LEAT_TOKEN", "leat_of_another_cluster")
	s.expect("topic create t -P admin", 0)
	s.expect("token create rescue --admin --credentials "+filepath.Join(other, "node.test"), 1, `--credentials must name`)
	token := s.run("token", "create", "rescue", "--admin", "--credentials", folder)
	s.expect("topic describe t --token-file "+s.file(token)+ca, 0)

	_, open := newShell(t).server("--ephemeral")
	s.expect("topic list --cluster "+open.Addr, 1, `does not speak TLS; give it --credentials, or use no TLS flag, LEAT_TOKEN`)
}

func TestATypedTokenIsNotShown(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	term := s.terminal("profile", "add", "p", "node.test:9003", "--token-file", "-")
	term.screen.await(`Token: `)
	term.press("leat_secret\r")
	term.wantExit(0, `\AToken: \s+profile "p" is now current`)
	if listed := s.run("profile", "list"); !strings.Contains(listed, "TLS, token") {
		t.Errorf("got %s", listed)
	}

	term = s.terminal("profile", "add", "q", "node.test:9003", "--token-file", "-")
	term.screen.await(`Token: `)
	term.press(ctrlC)
	term.wantExit(1, "no token was given")
}
