package mqtt_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/leatstream/leat/internal/connector/connectortest"
	"github.com/leatstream/leat/leattest"
)

func TestMistakes(t *testing.T) {
	const url = "mqtt://127.0.0.1:1"
	for config, want := range map[string]string{
		"{name: in, type: mqtt-source, topic: t}":                                  "no broker",
		"{name: in, type: mqtt-source, topic: t, secrets: {MQTT_URL: 'mqtt://h'}}": "nothing to subscribe to",
		sourceConfig("unix:///run/mqtt", "a"):                                      "line 3: mqtt.url: the URL must begin with mqtt://",
		sourceConfig("mqtt://u:12/hunter2@h", "a"):                                 "%2F",
		sourceConfig("mqtt://u:hunter2@h?clientid=a", "a"):                         "only ?client_id=",
		sourceConfig(url, "a/#/b"):                                                 "line 4: mqtt.topic",
		sourceConfig(url, "a+"):                                                    "whole level",
		sourceConfig(url, "a", "mqtt_topic: b"):                                    "the same setting",
		sourceConfig(url, "a", "qos: 2"):                                           "from 0 to 1",
		sourceConfig(url, "a", "timeout: 500ms"):                                   "whole number of seconds",
		sourceConfig(url, "a", "timeout: 65536"):                                   "from 1 to 65535",
		sourceConfig(url, "a", "payload_output_type: text"):                        "binary, json, raw",
		sourceConfig(url, "a", "ca_file: ca.crt"):                                  "mqtts://",
		sourceConfig(url, "a", "cert_file: tls.crt"):                               "needs both",
		sourceConfig(url, "a", "ca_file: ca.crt", "ca: text"):                      "not both",
	} {
		_, err := connectortest.Parse(config)
		wantPhrases(t, err, want)
		if strings.Contains(fmt.Sprint(err), "hunter2") {
			t.Errorf("the password is shown: %v", err)
		}
	}
}

func TestTLSFilesStayInTheirFolder(t *testing.T) {
	t.Parallel()
	b, c, dir := startFake(t), leattest.Start(t).Client(), t.TempDir()
	outside := filepath.Join(t.TempDir(), "ca.crt")
	b.Must(os.WriteFile(outside, nil, 0o600))
	for path, want := range map[string]string{outside: "outside the node's --files-dir", ".": "not a PEM file"} {
		text := sourceConfig(strings.Replace(b.url(), "mqtt", "mqtts", 1), "a", fmt.Sprintf("ca_file: %q", path))
		if config, err := connectortest.Parse(text); err != nil || !config.Needs().Files {
			t.Errorf("it does not ask for a node with files (%v)", err)
		}
		wantPhrases(t, connectortest.Options{FilesDir: dir}.Start(t, c, text).Wait(), want)
	}
}
