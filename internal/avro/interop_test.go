//go:build interop

package avro_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/avro/ocf"

	"github.com/leatstream/leat/internal/avro"
)

func shared(t testing.TB, name string) []byte {
	t.Helper()
	data, err := os.ReadFile("../../../shared/data/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func publishedLines(t *testing.T, name string) []string {
	t.Helper()
	lines, err := readFile(shared(t, "avro/"+name))
	if err != nil {
		t.Fatalf("%s: %v", name, err)
	}
	return strings.Split(strings.TrimSpace(lines), "\n")
}

func TestInteropPublishedFiles(t *testing.T) {
	weather := strings.Fields(string(shared(t, "avro/weather.json")))
	equal(t, fmt.Sprint(publishedLines(t, "weather.avro")), fmt.Sprint(weather))
	equal(t, fmt.Sprint(publishedLines(t, "weather-snappy.avro")), fmt.Sprint(weather))
	equal(t, fmt.Sprint(slices.Sorted(slices.Values(publishedLines(t, "weather-sorted.avro")))), fmt.Sprint(slices.Sorted(slices.Values(weather))))

	// These come with no values, so the library supplies them.
	for _, name := range []string{"syncInMeta.avro", "simple/data.avro", "withUnion/data.avro"} {
		file, err := ocf.NewReader(bytes.NewReader(shared(t, "avro/"+name)))
		if err != nil {
			t.Fatal(err)
		}
		for _, line := range publishedLines(t, name) {
			var value any
			equal(t, file.Decode(&value), nil)
			want, err := file.Schema().EncodeJSON(value)
			equal(t, [2]any{line, err}, [2]any{string(want), nil})
		}
		equal(t, [2]error{file.Decode(new(any)), file.Close()}, [2]error{io.EOF, nil})
	}
	equal(t, len(publishedLines(t, "syncInMeta.avro")), 6001)

	schema := parse(t, string(shared(t, "avro/messageV1/test_schema.avsc")))
	fingerprint, datum, err := avro.CutSingleObject(shared(t, "avro/messageV1/test_message.bin"))
	equal(t, [2]any{fingerprint, err}, [2]any{schema.Fingerprint(), nil})
	equal(t, mustDecode(t, schema, nil, avro.Plain, datum), `{"id":42,"name":"Bill","tags":["dog_lover","cat_hater"]}`)

	everyType := parse(t, string(shared(t, "avro/interop.avsc")))
	equal(t, avro.CheckCompatibility(everyType, parse(t, everyType.Compact())), nil)
}

func TestInteropPublishedFingerprints(t *testing.T) {
	cases := regexp.MustCompile(`(?ms)^<<INPUT(.*?)^(?:INPUT\n)?<<canonical ([^\n]*)\n(?:<<fingerprint (\S+))?`).
		FindAllStringSubmatch(string(shared(t, "avro/schema-tests.txt")), -1)
	equal(t, len(cases), 34)
	for _, c := range cases {
		fingerprint := parse(t, c[1]).Fingerprint()
		equal(t, fingerprint, parse(t, c[2]).Fingerprint())
		if c[3] != "" {
			equal(t, fmt.Sprint(int64(fingerprint)), c[3])
		}
	}
}

func TestInteropUser3(t *testing.T) {
	schema, datum := parse(t, string(shared(t, "seeds/User3.avsc"))), shared(t, "seeds/User3.bin")
	for unions, name := range map[avro.Unions]string{avro.Plain: "seeds/User3.json", avro.Tagged: "seeds/User3.tagged.json"} {
		var want bytes.Buffer
		equal(t, json.Compact(&want, shared(t, name)), nil)
		equal(t, mustDecode(t, schema, schema, unions, datum), want.String())
		equal(t, string(encode(t, schema, unions, string(shared(t, name)))), string(datum))
	}
}

func TestInteropRandomSchemasAgreeWithFastavro(t *testing.T) {
	var cases bytes.Buffer
	var want []string
	for seed := range uint64(2000) {
		s := newSample(seed)
		writer := parse(t, s.Writer)
		datum := encode(t, writer, avro.Tagged, s.Value)
		plain := mustDecode(t, writer, nil, avro.Plain, datum)
		equal(t, json.NewEncoder(&cases).Encode(map[string]any{
			"Writer": s.Writer, "Reader": s.Reader, "Value": s.Value,
			"Datum": datum, "File": avro.AppendFile(nil, writer, datum),
			"Plain": plain, "Resolved": mustDecode(t, writer, parse(t, s.Reader), avro.Plain, datum),
		}), nil)
		want = append(want, plain+"\n"+plain+"\n")
	}
	var out, stderr bytes.Buffer
	peer := exec.CommandContext(t.Context(), "python3", "testdata/peer.py")
	peer.Stdin, peer.Stdout, peer.Stderr = &cases, &out, &stderr
	if err := peer.Run(); err != nil {
		t.Fatalf("%v\n%s", err, &stderr)
	}
	files := json.NewDecoder(&out)
	for seed, want := range want {
		var file []byte
		equal(t, files.Decode(&file), nil)
		if got, err := readFile(file); got != want || err != nil {
			t.Fatalf("seed %d: got %s, %v; want %s", seed, got, err, want)
		}
	}
}
