//go:build interop

package jolt_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

var (
	seed   = flag.Uint64("jolt.seed", 1, "of the random specs and documents")
	trials = flag.Int("jolt.trials", 30_000, "how many to compare with jolt-core")
)

// A verdict is what testdata/oracle says that jolt-core made of a trial.
type verdict struct {
	Output  json.RawMessage
	Error   string
	Aliased bool
}

func askJava(t *testing.T, all []trial) []verdict {
	t.Helper()
	run := func(input *bytes.Buffer, name string, args ...string) []byte {
		var complaints bytes.Buffer
		command := exec.CommandContext(t.Context(), name, args...)
		command.Dir, command.Stdin, command.Stderr = "testdata/oracle", input, &complaints
		output, err := command.Output()
		if err != nil {
			t.Fatalf("%s: %v\n%.2000s%s", name, err, output, &complaints)
		}
		return output
	}
	var questions bytes.Buffer
	file := filepath.Join(t.TempDir(), "classpath")
	run(&questions, "mvn", "-B", "-q", "org.apache.maven.plugins:maven-dependency-plugin:2.8:build-classpath", "-Dmdep.outputFile="+file)
	classPath, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range all {
		if err := json.NewEncoder(&questions).Encode(c); err != nil {
			t.Fatal(err)
		}
	}
	answers := json.NewDecoder(bytes.NewReader(run(&questions, "java", "-Xmx512m", "-XX:TieredStopAtLevel=1", "-cp", string(classPath), "Oracle.java")))
	verdicts := make([]verdict, len(all))
	for i := range verdicts {
		if err := answers.Decode(&verdicts[i]); err != nil {
			t.Fatal(err)
		}
	}
	return verdicts
}

// Wherever jolt-core has a result, ours must be the same, unless it owes something to
// a value being in two places at once.
func TestInteropAgreesWithJoltCore(t *testing.T) {
	g := generator{rand.New(rand.NewPCG(*seed, 0))}
	all := make([]trial, *trials)
	for i := range all {
		all[i] = g.trial()
	}
	var agreed, changed, thrown, aliased, wrong int
	for i, want := range askJava(t, all) {
		c := all[i]
		got, err := c.run()
		// These two leave keys in the order of Java's hash tables.
		ordered := !strings.Contains(string(c.Spec), `"default"`) && !strings.Contains(string(c.Spec), `"cardinality"`)
		switch {
		case want.Error != "":
			thrown++
		case err == nil && normal(t, got, ordered) == normal(t, want.Output, ordered):
			if agreed++; string(got) != "null" && string(got) != string(c.Input) {
				changed++
			}
		case err == nil && want.Aliased:
			aliased++
		default:
			t.Errorf("spec %s\ninput %s\ncontext %s\n got %s %v\nwant %s", c.Spec, c.Input, c.Context, got, err, want.Output)
			if wrong++; wrong == 10 {
				t.FailNow()
			}
		}
	}
	t.Logf("%d agreed, of which %d changed the document; Java threw on %d, and aliased %d", agreed, changed, thrown, aliased)
	if changed < len(all)/3 {
		t.Error("too few trials did anything")
	}
}
