package project_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/leatstream/leat/internal/project"
)

// fluvioStyle has every key that Fluvio's manifests do, and the parameter that its generator leaves.
const fluvioStyle = `[package]
name = "tidy"
group = "acme-labs"
version = "1.2.3-rc.1"
apiVersion = "0.1.0"
description = """
Tidies
records"""
license = "Apache-2.0"
visibility = "public"
repository = "https://example.com/tidy"
authors = ["someone"]

[[params]]
name = "input"
description = "input description"

[[params]]
name = "spec"
description = "How"

[[params]]
name = "depth"
optional = true

[[init.params]]
name = "old"
`

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t testing.TB, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want an error with %q", err, text)
	}
}

func write(t testing.TB, dir, name, text string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	check(t, os.MkdirAll(filepath.Dir(path), 0o777))
	check(t, os.WriteFile(path, []byte(text), 0o666))
	return path
}

func readManifest(t testing.TB, text string) (project.Manifest, error) {
	return project.ReadManifest(write(t, t.TempDir(), project.ManifestFile, text))
}

func TestAManifestReadsTheSameHoweverItWasSaved(t *testing.T) {
	want := project.Manifest{
		Name: "tidy", Group: "acme-labs", Version: "1.2.3-rc.1", Description: "Tidies\nrecords",
		Params: []project.Param{{Name: "spec", Description: "How"}, {Name: "depth", Optional: true}},
	}
	for _, text := range []string{fluvioStyle, "\ufeff" + strings.ReplaceAll(fluvioStyle, "\n", "\r\n"), "\n\n" + strings.TrimSpace(fluvioStyle)} {
		got, err := readManifest(t, text)
		check(t, err)
		if diff := cmp.Diff(want, got); diff != "" {
			t.Error(diff)
		}
	}
}

func TestAReferenceHasThePartsThatAreSet(t *testing.T) {
	for want, m := range map[string]project.Manifest{
		"g/n@1.0.0": {Group: "g", Name: "n", Version: "1.0.0"},
		"g/n":       {Group: "g", Name: "n"},
		"n@1.0.0":   {Name: "n", Version: "1.0.0"},
		"n":         {Name: "n"},
	} {
		if got := m.Reference(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestMistakesInAManifestAreLocated(t *testing.T) {
	const start = "[package]\nname = 'a'\n"
	for text, want := range map[string]string{
		"":                                  "package.name is missing",
		"package]":                          "line 1: ",
		"name = 'a'":                        "line 1: name: this key does not belong here",
		"package = 1":                       "line 1: package: expected keys under a [heading]",
		"\xff\xfe[\x00":                     "UTF-16",
		"[package]\nname = '../a'":          `line 2: package.name: "../a" is not a name`,
		"[package]\nname = ['a']":           "line 2: package.name: expected text in quotes",
		start + "name = 'b'":                "line 3: name: key name is already defined",
		start + "group = 'a b'":             `line 3: package.group: "a b" is not a name`,
		start + "version = 1.0":             "line 3: package.version: ",
		start + "version = 0.1.0":           "line 3: ",
		start + "description = 3":           "line 3: package.description: expected text in quotes",
		start + "versoin = '1.0.0'":         `line 3: package.versoin: unknown key; did you mean "version"?`, //nolint:misspell // on purpose
		start + "[[param]]\nname = 'p'":     `line 3: param: unknown key; did you mean "params"?`,
		start + "[[params]]":                "params.name is missing",
		start + "[[params]]\noptional='no'": "line 4: params.optional: expected true or false",
		start + "[[params]]\noptinal=true":  `line 4: params.optinal: unknown key; did you mean "optional"?`,

		start + "[[params]]\nname = 'p'\n[[params]]\nname = 'p'": `"p" is declared twice`,
	} {
		_, err := readManifest(t, text)
		wantError(t, err, project.ManifestFile)
		wantError(t, err, want)
	}
}

func FuzzManifest(f *testing.F) {
	f.Add(fluvioStyle)
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, text string) {
		m, err := project.ReadManifest(write(t, dir, project.ManifestFile, text))
		if err == nil && (!filepath.IsLocal(m.Name) || filepath.Base(m.Name) != m.Name) {
			t.Errorf("the name %q cannot name a file", m.Name)
		}
	})
}
