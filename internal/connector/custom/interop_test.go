//go:build interop

package custom_test

import (
	"os"
	"strings"
	"testing"
)

func TestInteropArgumentsAndEnvironmentOfTheSampleConfig(t *testing.T) {
	sample, err := os.ReadFile("../../../../shared/data/seeds/mqtt-connector.yml")
	s := newSite(t, "{ "+showsItsStart+"; } > out; echo '{}'")
	s.must(err)
	s.must(s.client.Admin().CreateTopic(t.Context(), "my-mqtt"))
	s.must(s.Start(t, s.client, strings.Replace(string(sample), "type: mqtt", "type: mine", 1)).Wait())
	const want = `--param-1=mqtt.hsl.fi
--param-2=foo:baz
--param-2=bar
--param-3=bar:10.0
--param-3=foo:bar
--param-3=linger.ms:10
--param-4=true
--param-5=10
--param-6=-10
--param-6=-10.0
PATH=/usr/local/bin:/usr/bin:/bin
foo=bar
`
	if got := s.written(); got != want {
		t.Errorf("it was given\n%s\nwant\n%s", got, want)
	}
}
