//go:build interop

package mqtt_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/leatstream/leat/internal/cli"
	"github.com/leatstream/leat/internal/mosquittotest"
	"github.com/leatstream/leat/internal/nodetest"
	"github.com/leatstream/leat/internal/pgtest"
)

// runAs, set in the environment, makes this binary a leat.
const runAs = "MQTT_TEST_RUN_AS_LEAT"

func TestMain(m *testing.M) {
	if os.Getenv(runAs) != "" {
		os.Exit(cli.Main())
	}
	m.Run()
}

// A pipeline is the two examples at work, between real servers.
type pipeline struct {
	nodetest.Guard
	t         *testing.T
	mosquitto *mosquittotest.Server
	postgres  *pgtest.Server
	dir, addr string
	node      *exec.Cmd
	published int
}

func TestInteropMQTTToPostgreSQL(t *testing.T) {
	t.Parallel()
	p := &pipeline{
		Guard: nodetest.NewGuard(t, nodetest.Patience), t: t, dir: t.TempDir(), addr: "127.0.0.1:0",
		mosquitto: mosquittotest.Start(t, "allow_anonymous true", mosquittotest.Lossless), postgres: pgtest.Start(t),
	}
	p.query("CREATE TABLE readings (sensor text, seq bigint, level numeric, PRIMARY KEY (sensor, seq))")
	p.startNode()
	t.Cleanup(p.killNode)
	p.leat("mqtt://"+p.mosquitto.Addr(), "secret", "set", "MQTT_URL")
	p.leat(p.postgres.URL(), "secret", "set", "DATABASE_URL")
	// The linger holds messages in the node's memory, so each fault finds some there. A source
	// that had acknowledged those would lose them.
	p.create("mqtt-readings.yml", "  producer: {linger: 500ms}\n")
	p.create("postgres-readings.yml", "")
	p.Must(p.mosquitto.AwaitSubscriber(p.Ctx, "sensors/+/level"))
	p.publish(500)
	p.awaitRows()

	t.Log("killing the node")
	p.publish(500)
	p.killNode()
	p.publish(1500) // more than mosquitto queues by default
	p.Must(p.mosquitto.Restart(p.Ctx))
	p.startNode()
	p.awaitRows()

	t.Log("restarting mosquitto")
	p.publish(500)
	p.Must(p.mosquitto.Restart(p.Ctx))
	p.publish(500)
	p.awaitRows()

	t.Log("restarting PostgreSQL")
	p.postgres.Stop()
	p.published -= 100 // so that some are sure to come twice
	p.publish(500)
	p.Until("the sink has failed", func() bool {
		return !strings.Contains(p.leat("", "connector", "describe", "readings-out", "-O", "json"), `"running"`)
	})
	p.Must(p.postgres.Restart(p.Ctx))
	p.awaitRows()

	if wrong := p.query("SELECT FROM readings WHERE sensor <> 'north' OR level::text <> seq || '.000000000000000000010'"); wrong > 0 {
		t.Errorf("%d rows are not as they were published", wrong)
	}
	if letters := p.leat("", "consume", "bad-readings", "-B", "-d"); letters != "" {
		t.Errorf("there are dead letters:\n%s", letters)
	}
	if stored := strings.Count(p.leat("", "consume", "readings", "-B", "-d"), "\n"); stored < p.published+100 {
		t.Errorf("the topic has only %d records, so the upserts met no duplicates", stored)
	}
}

func (p *pipeline) command(args ...string) *exec.Cmd {
	self, err := os.Executable()
	p.Must(err)
	cmd := exec.CommandContext(p.Ctx, self, args...)
	cmd.Env, cmd.Stderr = []string{runAs + "=1", "LEAT_HOME=" + p.dir}, p.t.Output()
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return cmd
}

func (p *pipeline) leat(input string, args ...string) (output string) {
	p.t.Helper()
	cmd := p.command(append(args, "--cluster", p.addr)...)
	cmd.Stdin = strings.NewReader(input)
	printed, err := cmd.Output()
	p.Must(err)
	return string(printed)
}

func (p *pipeline) startNode() {
	p.t.Helper()
	p.node = p.command("server", "--data-dir", filepath.Join(p.dir, "data"), "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0")
	stdout, err := p.node.StdoutPipe()
	p.Must(err)
	p.Must(p.node.Start())
	var ready struct{ Addr string }
	p.Must(json.NewDecoder(stdout).Decode(&ready))
	p.addr = ready.Addr
}

func (p *pipeline) killNode() {
	_ = p.node.Process.Kill()
	_ = p.node.Wait()
}

// create has the cluster run an example, with more lines under its meta.
func (p *pipeline) create(example, more string) {
	p.t.Helper()
	text, err := os.ReadFile(filepath.Join("../../../examples/connectors", example))
	p.Must(err)
	before, after, found := strings.Cut(string(text), "\nmeta:\n")
	if !found {
		p.t.Fatalf("%s has no meta", example)
	}
	path := filepath.Join(p.dir, example)
	p.Must(os.WriteFile(path, []byte(before+"\nmeta:\n"+more+after), 0o600))
	p.leat("", "connector", "create", "-c", path)
}

func (p *pipeline) publish(count int) {
	p.t.Helper()
	var lines strings.Builder
	for range count {
		p.published++
		fmt.Fprintf(&lines, `{"seq":%d,"level":%[1]d.000000000000000000010}`+"\n", p.published)
	}
	publish(p.t, p.mosquitto, "sensors/north/level", lines.String())
}

// query returns the number of rows that a statement gives.
func (p *pipeline) query(statement string, args ...any) int {
	p.t.Helper()
	conn, err := p.postgres.Connect(p.Ctx)
	p.Must(err)
	defer conn.Close(p.Ctx)
	result, err := conn.Exec(p.Ctx, statement, args...)
	p.Must(err)
	return int(result.RowsAffected())
}

// awaitRows waits for the last message. They come in order, so any other that is missing then is lost.
func (p *pipeline) awaitRows() {
	p.t.Helper()
	for p.query("SELECT FROM readings WHERE seq = $1", p.published) == 0 {
		time.Sleep(50 * time.Millisecond)
	}
	if rows := p.query("SELECT FROM readings"); rows != p.published {
		p.t.Fatalf("the table has %d rows for %d messages", rows, p.published)
	}
}
