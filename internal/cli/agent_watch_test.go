package cli_test

import (
	"os"
	"path/filepath"
	"testing"
)

func TestWatchingTheLanesOfASecuredNode(t *testing.T) {
	t.Parallel()
	s, dir := newShell(t), t.TempDir()
	s.run("cluster", "init", "--hosts", "node.test", "--out", dir)
	server, node := s.server("--ephemeral", "--credentials", filepath.Join(dir, "node.test"))
	s.run("profile", "add", "admin", node.Addr, "--from", filepath.Join(dir, "admin.yaml"))
	s.setenv("LEAT_CLUSTER", "")
	s.run("agent", "create", "-c", s.file("{name: u, node: /u, lanes: {c: {type: command, topic: t}, m: {type: map}, v: {type: value}}}"))

	s.run("agent", "command", "/u", "m", "@update(key:a)")
	entries, value := s.command("agent", "watch", "/u", "m").start(), s.command("agent", "watch", "/u", "v", "--timeout", "3s").start()
	commands := s.command("agent", "watch", "/u", "c").start()
	entries.stdout.await(`\n`)
	value.stdout.await(`\n`)
	commands.stderr.await("waiting for commands")

	s.run("agent", "command", "/u", "m", "@clear")
	s.run("agent", "command", "/u", "v", "x:1")
	s.run("agent", "command", "/u", "c", "go")
	wantText(t, entries.stdout.await(`.*\n.*\n`), `{"key":"a","value":null}`+"\n"+`{"key":"a","removed":true}`+"\n")
	wantText(t, value.stdout.await(`.*\n.*\n`), "null\n"+`{"x":1}`+"\n")
	wantText(t, commands.stdout.await(`.*\n`), `"go"`+"\n")
	commands.signal(os.Interrupt)
	commands.wantExit(0)

	server.kill()
	value.wantExit(1, "no node has answered for 3s")
	entries.stderr.await("trying again")
	entries.signal(os.Interrupt)
	entries.wantExit(0)
}
