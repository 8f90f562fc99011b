//go:build interop

package faults

import (
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/leatstream/leat/internal/nodetest"
)

const chart = "../../deploy/helm/leat"

// A terminal runs the leat command in a container.
type terminal struct {
	*yard
	container
}

func (c terminal) run(line, input string) string {
	c.t.Helper()
	c.args = strings.Fields(strings.ReplaceAll(line, "'", ""))
	cmd := c.command(c.container)
	cmd.Stdin = strings.NewReader(input)
	return c.output(cmd)
}

func (c terminal) awaitOnline(nodes int) {
	c.args = strings.Fields("node list -O json")
	c.Until("all nodes are online", func() bool {
		listed, _ := c.command(c.container).Output()
		return len(regexp.MustCompile(`"online": ?true`).FindAll(listed, -1)) == nodes
	})
}

// useAndRestart has the nodes, which have been started, keep a record and run a module.
func (c terminal) useAndRestart(nodes []container) {
	c.awaitOnline(len(nodes))
	c.run("topic create orders", "")
	c.run("produce orders", `["tea","milk"]`)
	for _, node := range nodes {
		c.stop(node)
	}
	for _, node := range nodes {
		c.start(node)
	}
	c.awaitOnline(len(nodes))
	if got := c.run("consume orders -Bd --smartmodule array-map-json", ""); got != "\"tea\"\n\"milk\"\n" {
		c.t.Errorf("read %q", got)
	}
	var partitions []struct{ Replicas []int }
	c.Must(json.Unmarshal([]byte(c.run("partition list -O json", "")), &partitions))
	if len(partitions[0].Replicas) != 3 {
		c.t.Errorf("the topic is on %v", partitions[0].Replicas)
	}
	c.args, c.env = strings.Fields("topic list"), append(c.env, "LEAT_TOKEN=leat_"+strings.Repeat("0", 64))
	if said, err := c.command(c.container).CombinedOutput(); err == nil || !strings.Contains(string(said), "token") {
		c.t.Errorf("a stranger was told: %s", said)
	}
}

// documented returns the rest of each line of deploy/README.md that begins so.
func documented(guard nodetest.Guard, beginning string) (rests []string) {
	manual, err := os.ReadFile("../../deploy/README.md")
	guard.Must(err)
	for _, match := range regexp.MustCompile(`(?m)^`+beginning+` (.*)`).FindAllStringSubmatch(string(manual), -1) {
		rests = append(rests, match[1])
	}
	return rests
}

type composeService struct {
	Command, Tmpfs []string
	Environment    map[string]string
	Volumes        []struct {
		Source, Target string
		ReadOnly       bool `json:"read_only"`
		Volume         struct{ Subpath string }
	}
}

func (s composeService) on(y *yard, host int) container {
	c := container{host: host, args: s.Command}
	for name, value := range s.Environment {
		c.env = append(c.env, name+"="+value)
	}
	for _, v := range s.Volumes {
		c.mounts = append(c.mounts, mount{filepath.Join(y.volume(v.Source), v.Volume.Subpath), v.Target, v.ReadOnly})
	}
	for _, path := range s.Tmpfs {
		c.mounts = append(c.mounts, mount{from: y.t.TempDir(), to: path})
	}
	return c
}

func TestInteropTheComposeFileFormsACluster(t *testing.T) {
	t.Parallel()
	inOwnNetwork(t, func() {
		names := []string{"leat1", "leat2", "leat3"}
		y := newYard(t, nodetest.NewGuard(t, 3*time.Minute), names)
		var file struct{ Services map[string]composeService }
		rendered := y.output(child("docker-compose", "-f", "../../deploy/compose.yaml", "--profile", "cli", "config", "--format", "json"))
		y.Must(json.Unmarshal([]byte(rendered), &file))

		operator, typed := terminal{y, file.Services["cli"].on(y, hub)}, documented(y.Guard, "docker compose run --rm cli")
		for _, line := range typed[:2] {
			operator.run(line, "")
		}
		var nodes []container
		for i, name := range names {
			nodes = append(nodes, file.Services[name].on(y, i+1))
			y.start(nodes[i])
		}
		operator.useAndRestart(nodes)
		for _, line := range typed[2:] {
			operator.run(line, "")
		}
	})
}

type manifest struct {
	Kind     string
	Metadata struct{ Name string }
	Spec     struct {
		Replicas    int
		ServiceName string `yaml:"serviceName"`
		Template    struct {
			Spec struct {
				Containers []podContainer
				Volumes    []struct {
					Name   string
					Secret struct {
						Name string `yaml:"secretName"`
					}
				}
			}
		}
	}
}

type podContainer struct {
	Args   []string
	Mounts []struct {
		Name     string
		Path     string `yaml:"mountPath"`
		ReadOnly bool   `yaml:"readOnly"`
	} `yaml:"volumeMounts"`
	Liveness  probe `yaml:"livenessProbe"`
	Readiness probe `yaml:"readinessProbe"`
}

type probe struct {
	Get struct{ Path, Scheme string } `yaml:"httpGet"`
}

// passes asks as the kubelet does, which checks no certificate.
func (p probe) passes(host int) bool {
	kubelet := http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, DisableKeepAlives: true}}
	resp, err := kubelet.Get(fmt.Sprintf("%s://%s:9001%s", p.Get.Scheme, ip(host), p.Get.Path))
	return err == nil && resp.Body.Close() == nil && resp.StatusCode == http.StatusOK
}

// A pod is one replica of a StatefulSet.
type pod struct {
	name string
	set  manifest
}

func renderPods(t *testing.T, guard nodetest.Guard, args ...string) (pods []pod) {
	if said, err := child("helm", "lint", "--strict", chart, "--set", "image=leat").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, said)
	}
	rendered, err := child(append([]string{"helm", "template", "leat", chart, "--set", "image=leat"}, args...)...).Output()
	guard.Must(err)
	for documents := yaml.NewDecoder(strings.NewReader(string(rendered))); ; {
		var m manifest
		err := documents.Decode(&m)
		if errors.Is(err, io.EOF) {
			return pods
		}
		guard.Must(err)
		for i := range m.Spec.Replicas {
			pods = append(pods, pod{fmt.Sprintf("%s-%d", m.Metadata.Name, i), m})
		}
	}
}

func (p pod) on(y *yard, host int, secrets map[string]string) container {
	spec := p.set.Spec.Template.Spec
	c := container{host: host}
	for _, arg := range spec.Containers[0].Args {
		c.args = append(c.args, strings.ReplaceAll(arg, "$(POD_NAME)", p.name))
	}
	for _, m := range spec.Containers[0].Mounts {
		from := y.volume(p.name + "-" + m.Name)
		for _, v := range spec.Volumes {
			if v.Name == m.Name && v.Secret.Name != "" {
				from = secrets[v.Secret.Name]
			}
		}
		c.mounts = append(c.mounts, mount{from, m.Path, m.ReadOnly})
	}
	return c
}

func TestInteropTheHelmChartFormsACluster(t *testing.T) {
	t.Parallel()
	inOwnNetwork(t, func() {
		guard := nodetest.NewGuard(t, 3*time.Minute)
		pods := renderPods(t, guard, "--set", "spus=1")
		var names []string
		for _, p := range pods {
			names = append(names, p.name+"."+p.set.Spec.ServiceName+".default.svc")
		}
		if len(pods) != 4 {
			t.Fatalf("the pods are %q", names)
		}
		names[1] += " leat.default.svc"
		y := newYard(t, guard, names)

		home := y.volume("operator")
		operator := terminal{y, container{host: hub, mounts: []mount{{from: home, to: y.workDir}}}}
		operator.run(documented(guard, "leat")[0], "")
		operator.run("profile add production --from credentials/admin.yaml", "")
		secret := strings.Fields(documented(guard, "kubectl create secret generic")[0])
		var nodes []container
		for i, p := range pods {
			nodes = append(nodes, p.on(y, i+1, map[string]string{secret[0]: filepath.Join(home, secret[2])}))
		}

		probes := pods[0].set.Spec.Template.Spec.Containers[0]
		y.start(nodes[0])
		y.Until("the first pod is alive", func() bool { return probes.Liveness.passes(1) })
		if probes.Readiness.passes(1) {
			t.Error("it is ready without the others")
		}
		for _, node := range nodes[1:] {
			y.start(node)
		}
		for _, node := range nodes {
			y.Until("each pod is ready", func() bool { return probes.Readiness.passes(node.host) })
		}
		operator.useAndRestart(nodes)

		for _, lost := range []int{0, 3} { // a volume of each set
			y.stop(nodes[lost])
			nodes[lost].mounts[0].from = y.volume(pods[lost].name + "-second-data")
			y.start(nodes[lost])
			y.Until("the pod is ready again", func() bool { return probes.Readiness.passes(nodes[lost].host) })
			operator.awaitOnline(len(nodes))
			if listed := operator.run("node list -O json", ""); strings.Count(listed, `"online":`) != len(nodes) {
				t.Fatalf("%s did not take its former place: %s", pods[lost].name, listed)
			}
			y.Until("it has refilled", func() bool { return strings.Contains(operator.run("cluster status", ""), "cluster is healthy") })
		}
	})
}
