//go:build interop

package cli_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
)

// sameDatum takes a schema and two datums, all in files.
const sameDatum = `
import fastavro, json, sys
schema = json.load(open(sys.argv[1]))
files = [open(path, "rb") for path in sys.argv[2:]]
ours, theirs = (fastavro.schemaless_reader(f, schema, return_named_type=True) for f in files)
assert ours == theirs and not files[0].read(), (ours, theirs)
`

func exactJSON(t *testing.T, text string) (value any) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	check(t, decoder.Decode(&value))
	return value
}

func TestInteropUser3DecodesWithSchema7AndEncodesAgain(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	schema, datum := filepath.Join(seeds, "User3.avsc"), filepath.Join(seeds, "User3.bin")
	s.startCluster()
	s.run("schema", "create", "user3", "-f", schema, "--id", "7")
	s.run("topic", "create", "t")
	s.run("produce", "t", "-f", datum, "--raw")
	for unions, file := range map[string]string{"plain": "User3.json", "tagged": "User3.tagged.json"} {
		want, err := os.ReadFile(filepath.Join(seeds, file))
		check(t, err)
		decode := []string{"--smartmodule", "avro-decode", "-e", "writer-schema=7", "-e", "reader-schema=7", "-e", "unions=" + unions}
		got := s.run(append([]string{"consume", "t", "-Bd"}, decode...)...)
		if !reflect.DeepEqual(exactJSON(t, got), exactJSON(t, string(want))) {
			t.Errorf("got %swant %s", got, want)
		}
		wantText(t, s.run(append([]string{"sm", "test", "-f", datum, "--raw"}, decode...)...), got)

		again := s.run("sm", "test", "-f", s.file(got), "--smartmodule", "avro-encode", "-e", "writer-schema=7", "-e", "framing=bare", "-e", "unions="+unions)
		python := exec.CommandContext(t.Context(), "python3", "-c", sameDatum, schema, s.file(strings.TrimSuffix(again, "\n")), datum)
		if output, err := python.CombinedOutput(); err != nil {
			t.Errorf("fastavro, with %s unions: %v\n%s", unions, err, output)
		}
	}
}

func TestInteropAContainerFileBecomesItsPublishedRecords(t *testing.T) {
	t.Parallel()
	published := filepath.Join(seeds, "..", "avro")
	want, err := os.ReadFile(filepath.Join(published, "weather.json"))
	check(t, err)
	wantOnEveryCommand(newShell(t), []string{"-f", filepath.Join(published, "weather-snappy.avro"), "--raw"},
		[]string{"--smartmodule", "avro-decode", "-e", "framing=container"}, string(want))
}
