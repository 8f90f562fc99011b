//go:build interop

package jolt_test

import (
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/leatstream/leat/internal/jsontree"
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

// normal spells a document so that equal ones are the same text. A whole number
// stays distinct from a decimal.
func normal(t *testing.T, doc []byte, ordered bool) string {
	t.Helper()
	var arena jsontree.Arena
	var visit func(n *jsontree.Node) *jsontree.Node
	visit = func(n *jsontree.Node) *jsontree.Node {
		if n.Kind() == jsontree.Number && strings.ContainsAny(n.Text(), ".eE") {
			value, _ := strconv.ParseFloat(n.Text(), 64)
			return arena.Number(strconv.FormatFloat(value, 'e', -1, 64))
		}
		if n.Kind() == jsontree.Object && !ordered {
			arena.Sort(n, func(a, b jsontree.Member) int { return strings.Compare(a.Key, b.Key) })
		}
		for i, m := range n.Members() {
			n.Members()[i].Value = visit(m.Value)
		}
		return n
	}
	tree, err := arena.Parse(doc)
	if err == nil {
		doc, err = jsontree.Append(nil, visit(tree), math.MaxInt)
	}
	if err != nil {
		t.Fatal(err)
	}
	return string(doc)
}

func TestInteropPublishedCases(t *testing.T) {
	for _, source := range []string{"java", "fluvio"} {
		for _, c := range readSamples(t, source) {
			if strings.HasPrefix(c.name, "bad/") {
				if _, err := jolt.Compile(c.Spec, nil); err == nil || !strings.Contains(err.Error(), "the spec") {
					t.Errorf("%s/%s: Compile returned %v", source, c.name, err)
				}
				continue
			}
			got, err := c.run()
			ordered := strings.HasPrefix(c.name, "sort/")
			if err != nil || normal(t, got, ordered) != normal(t, c.Expected, ordered) {
				t.Errorf("%s/%s: %v\n got %s\nwant %s", source, c.name, err, got, c.Expected)
			}
		}
	}
}
