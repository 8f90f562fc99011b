package cli_test

import (
	"encoding/json"
	"net"
	"strings"
	"syscall"
	"testing"
)

func TestAServerLogsOnlyJSONWhenAskedTo(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.setenv("LEAT_LOG_LEVEL", "debug")
	server, node := s.server("--ephemeral", "--log-format", "json")
	s.run("topic", "create", "t", "--cluster", node.Addr)
	server.signal(syscall.SIGTERM)
	server.wantExit(0)
	log := server.stderr.String()
	for line := range strings.Lines(log) {
		if !json.Valid([]byte(line)) {
			t.Errorf("%q is not JSON", line)
		}
	}
	for _, want := range []string{`"level":"DEBUG","msg":"raft: `, `"msg":"ready"`, `"operation":"CreateTopic","by":"anyone"`} {
		if !strings.Contains(log, want) {
			t.Errorf("the log lacks %s:\n%s", want, log)
		}
	}
}

func TestGRPCLogsThroughTheServersLog(t *testing.T) {
	t.Parallel()
	peer, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer peer.Close()
	server := newShell(t).serverCommand("--ephemeral", "--log-level", "debug", "--join", peer.Addr().String()).start()
	conn, err := peer.Accept()
	check(t, err)
	check(t, conn.Close())
	server.stderr.await(`level=DEBUG msg="grpc: `)
}

func TestALogLevelSilencesWhatIsBelowIt(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	server, _ := s.server("--ephemeral", "--log-level", "error")
	server.signal(syscall.SIGTERM)
	server.wantExit(0)
	wantText(t, server.stderr.String(), "")
	s.expect("server --ephemeral --log-level loud", 2, "debug, info, warn, error")
}
