//go:build interop

package metrics_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/agent/deploy"
	"github.com/leatstream/leat/internal/agent/spec"
	"github.com/leatstream/leat/internal/credentials"
)

const deployed = "../../deploy/prometheus"

func promtool(t *testing.T, dir, input string, args ...string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "promtool", args...)
	cmd.Dir, cmd.Stdin = dir, strings.NewReader(input)
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("promtool %s: %v\n%s", args, err, output)
	}
}

func readFile(t *testing.T, path ...string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// matches returns the first group of each match.
func matches(pattern, text string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	return found
}

func TestInteropPromtoolSeesEachAlertFire(t *testing.T) {
	promtool(t, deployed, "", "check", "rules", "alerts.yml")
	promtool(t, deployed, "", "test", "rules", "alerts_test.yml")
	alerts := matches(`- alert: (\w+)`, readFile(t, deployed, "alerts.yml"))
	fired := matches(`alertname: (\w+)\s+eval_time: \w+\s+exp_alerts:\s+- `, readFile(t, deployed, "alerts_test.yml"))
	if len(alerts) == 0 || !slices.Equal(alerts, fired) {
		t.Errorf("the alerts are %s, and the tests fire %s", alerts, fired)
	}
}

func TestInteropPromtoolAcceptsABusyClusterThatHasEveryMetricNamed(t *testing.T) {
	s := newSite(t, 3)
	token := s.token("prometheus", client.Rights{Monitor: true})
	s.Must(s.admin.Admin().CreateTopic(s.Ctx, "t", client.Partitions(3), client.Replicas(3)))
	for partition := range 3 {
		produce(s.Guard, s.admin, partition, 1000)
	}
	catchUp(s.Guard, s.admin, "t", client.Group("g"), client.Transform("regex-filter", map[string]string{"regex": "7"}))
	s.get("/metrics", "")
	s.Until("lag is known", func() bool { return len(sum(s.Guard, s.Cluster).with("leat_consumer_lag_records")) == 3 })
	s.Must(s.admin.Admin().CreateTask(s.Ctx, client.TaskSpec{Kind: "failing", Name: "f"}))
	s.Until("the task has failed", func() bool { return len(sum(s.Guard, s.Cluster).with("leat_task_last_error_timestamp_seconds")) == 1 })
	types, err := spec.Parse([]byte("{name: a, node: /a, lanes: {v: {type: value}}}"))
	s.Must(errors.Join(err, deploy.Create(s.Ctx, s.admin.Admin(), types)))

	var pages string
	for id := 1; id <= 3; id++ {
		_, text := getFrom(s.Guard, s.Cluster, id, "/metrics", token)
		promtool(t, "", text, "check", "metrics")
		pages += text
	}
	const name = `\b((?:leat|process)_[a-z_]+)`
	families, series := matches(`# TYPE (\w+)`, pages), matches(`(?m)^(\w+)`, pages)
	documented := matches(name, readFile(t, "../../docs/monitoring.md"))
	for _, metric := range slices.Concat(documented, matches(name, readFile(t, deployed, "alerts.yml"))) {
		if !slices.Contains(families, metric) && !slices.Contains(series, metric) {
			t.Errorf("no node has %s", metric)
		}
	}
	for _, metric := range families {
		if strings.HasPrefix(metric, "leat_") && !slices.Contains(documented, metric) {
			t.Errorf("docs/monitoring.md lacks %s", metric)
		}
	}

	dir := t.TempDir()
	s.Must(os.CopyFS(dir, os.DirFS(deployed)))
	s.Must(os.WriteFile(filepath.Join(dir, "leat.token"), []byte(token+"\n"), 0o600))
	s.Must(os.Symlink(filepath.Join(s.Members[0].Config.Credentials, credentials.CAFile), filepath.Join(dir, "ca.crt")))
	promtool(t, dir, "", "check", "config", "prometheus.yml")
}
