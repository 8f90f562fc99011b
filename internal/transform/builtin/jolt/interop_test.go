//go:build interop

package jolt_test

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/leatstream/leat/internal/transform/builtin/jolt"
)

const samples = "../../../../../shared/data/jolt"

// A trial is a spec with what it is applied to.
type trial struct {
	Spec    json.RawMessage `json:"spec"`
	Input   json.RawMessage `json:"input,omitempty"`
	Context json.RawMessage `json:"context,omitempty"`
}

func (c trial) run() ([]byte, error) {
	spec, err := jolt.Compile(c.Spec, c.Context)
	if err != nil {
		return nil, err
	}
	return spec.NewRunner().Apply(nil, c.Input)
}

type sample struct {
	name string
	trial
	Expected json.RawMessage
}

func readSamples(t *testing.T, source string) (all []sample) {
	t.Helper()
	files, _ := filepath.Glob(filepath.Join(samples, source, "*", "*.json"))
	if len(files) == 0 {
		t.Fatalf("there are no cases in %s/%s", samples, source)
	}
	for _, file := range files {
		next := sample{name: filepath.Base(filepath.Dir(file)) + "/" + strings.TrimSuffix(filepath.Base(file), ".json")}
		text, err := os.ReadFile(file)
		if err == nil {
			err = json.Unmarshal(text, &next)
		}
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, next)
	}
	return all
}

func sameValue(a, b []byte) bool {
	var x, y any
	return json.Unmarshal(a, &x) == nil && json.Unmarshal(b, &y) == nil && reflect.DeepEqual(x, y)
}

func compact(doc []byte) string {
	var out bytes.Buffer
	if err := json.Compact(&out, doc); err != nil {
		return err.Error()
	}
	return out.String()
}

func TestInteropJavaCases(t *testing.T) {
	for _, c := range readSamples(t, "java") {
		if strings.HasPrefix(c.name, "bad/") {
			if _, err := jolt.Compile(c.Spec, nil); err == nil || !strings.Contains(err.Error(), "the spec") {
				t.Errorf("%s: Compile returned %v", c.name, err)
			}
			continue
		}
		got, err := c.run()
		if err != nil || !sameValue(got, c.Expected) || strings.HasPrefix(c.name, "sort/") && string(got) != compact(c.Expected) {
			t.Errorf("%s: %v\n got %s\nwant %s", c.name, err, got, compact(c.Expected))
		}
	}
}

func TestInteropFluvioCases(t *testing.T) {
	for _, c := range readSamples(t, "fluvio") {
		got, err := c.run()
		if err != nil || !sameValue(got, c.Expected) {
			t.Errorf("%s: %v\nspec %s\n got %s\nwant %s", c.name, err, compact(c.Spec), got, compact(c.Expected))
		}
	}
}
