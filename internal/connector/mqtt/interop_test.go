//go:build interop

package mqtt_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/connector/connectortest"
	"github.com/leatstream/leat/internal/credentials"
	"github.com/leatstream/leat/internal/mosquittotest"
	"github.com/leatstream/leat/internal/nodetest"
	"github.com/leatstream/leat/leattest"
)

// publish returns once mosquitto has acknowledged a message for each line.
func publish(t *testing.T, broker *mosquittotest.Server, topic, lines string, flags ...string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), nodetest.Patience) // it retries a refused connection for ever
	defer cancel()
	cmd := broker.Client(ctx, "mosquitto_pub", append(flags, "-q", "1", "-t", topic, "-l")...)
	cmd.Stdin = strings.NewReader(lines)
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("mosquitto_pub: %v\n%s\n%s", err, output, broker.Log())
	}
}

func TestInteropSession(t *testing.T) {
	t.Parallel()
	g, c := nodetest.NewGuard(t, nodetest.Patience), leattest.Start(t).Client()
	broker := mosquittotest.Start(t, "allow_anonymous true", "persistence true")
	url := "mqtt://" + broker.Addr()
	publish(t, broker, "a/1", "retained\n", "-r")

	run := connectortest.Start(t, c, sourceConfig(url, "a/#", raw))
	run.AwaitRecords(1)
	publish(t, broker, "a/1", "first\n")
	run.AwaitRecords(2)
	g.Must(broker.Restart(g.Ctx))
	publish(t, broker, "a/2", "after a restart\n")
	g.Until("the message after the restart", func() bool {
		return strings.Contains(fmt.Sprint(connectortest.Values(t, c, "t", connectortest.All)), "after a restart")
	})
	g.Must(run.Stop())

	publish(t, broker, "a/1", "of the old filter only\n")
	publish(t, broker, "a/2", "while stopped\n")
	run = connectortest.Start(t, c, sourceConfig(url, "+/2", raw))
	g.Must(broker.AwaitSubscriber(g.Ctx, "+/2"))
	publish(t, broker, "b/2", "of the new filter\n")
	run.AwaitRecords(2)

	// The restart may have come before the acknowledgement of "first".
	got := strings.Replace(strings.Join(connectortest.Values(t, c, "t", connectortest.All), ", "), "first, first", "first", 1)
	if want := "retained, first, after a restart, while stopped, of the new filter"; got != want {
		t.Errorf("the topic has %q, not %q", got, want)
	}
}

func TestInteropTLS(t *testing.T) {
	t.Parallel()
	g, c, dir := nodetest.NewGuard(t, nodetest.Patience), leattest.Start(t).Client(), t.TempDir()
	authority, err := credentials.CreateAuthority(filepath.Join(dir, "ca"))
	g.Must(err)
	g.Must(authority.Issue(filepath.Join(dir, "server"), []string{"127.0.0.1"}, credentials.NodeLifetime))
	g.Must(authority.Issue(filepath.Join(dir, "client"), []string{"client.test"}, credentials.NodeLifetime))
	in := func(path string) string { return filepath.Join(dir, path) }
	g.Must(os.WriteFile(in("passwords"), []byte("meter:hunter2\n"), 0o600))
	g.Must(exec.CommandContext(g.Ctx, "mosquitto_passwd", "-U", in("passwords")).Run())
	broker := mosquittotest.Start(t, "require_certificate true", "password_file "+in("passwords"),
		"cafile "+in("server/ca.crt"), "certfile "+in("server/tls.crt"), "keyfile "+in("server/tls.key"))
	publish(t, broker, "a", "secure\n", "-r", "-u", "meter", "-P", "hunter2",
		"--cafile", in("client/ca.crt"), "--cert", in("client/tls.crt"), "--key", in("client/tls.key"))

	secrets := map[string]string{}
	for name, path := range map[string]string{"CA": "client/ca.crt", "CERT": "client/tls.crt", "KEY": "client/tls.key"} {
		text, err := os.ReadFile(in(path))
		g.Must(err)
		secrets[name] = "\ufeff" + strings.ReplaceAll(string(text), "\n", "\r\n")
	}
	const (
		ca       = "ca_file: client/ca.crt"
		identity = "cert_file: client/tls.crt\n  key_file: client/tls.key"
		inline   = "ca: ${{ secrets.CA }}\n  cert: ${{ secrets.CERT }}\n  key: ${{ secrets.KEY }}"
	)
	start := func(filesDir, password string, lines ...string) *connectortest.Run {
		config := sourceConfig("mqtts://"+broker.Addr(), "a", append(lines, raw, "username: meter", "password: "+password)...)
		config = strings.Replace(config, "topic: t", "topic: t, secrets: [CA, CERT, KEY]", 1)
		return connectortest.Options{FilesDir: filesDir, Secrets: secrets}.Start(t, c, config)
	}

	for want, lines := range map[string]string{"cannot trust": identity, "client certificate": ca} {
		run := start(dir, "hunter2", lines)
		wantPhrases(t, run.AwaitState(client.TaskRetrying).LastError, want)
		g.Must(run.Stop())
	}
	wantPhrases(t, start(dir, "wrong", ca, identity).Wait(), "refuses the login")

	for filesDir, lines := range map[string][]string{dir: {ca, identity}, "": {inline}} {
		run := start(filesDir, "hunter2", lines...)
		run.AwaitRecords(1)
		g.Must(run.Stop())
	}
	wantValues(t, c, "t", "secure", "secure")
}
