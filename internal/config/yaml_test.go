package config_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/leatstream/leat/internal/config"
)

func writeFile(t *testing.T, name, text string) string {
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestReadYAMLNamesTheLine(t *testing.T) {
	for text, want := range map[string]string{
		"current: a\ncolour: b\n":               `line 2: unknown key "colour"`,
		"current: a\ncurrent: b\n":              `line 2: key "current" is already set on line 1`,
		"current: [a]\n":                        `line 1: expected a single value`,
		"profiles:\n  a:\n    addresses: a:1\n": `line 3: expected a list, such as [a, b]`,
		"current = a\n":                         `line 1: expected keys and values, written as "key: value"`,
		"current: a\n---\ncurrent: b\n":         `line 2: a second document begins, but only one is expected`,
		"profiles:\n\ta: {}\n":                  `not valid YAML: line 2: found character that cannot start any token, such as a tab or a backquote`,
		"profiles:\u00a0\n  a: {}\n":            `not valid YAML: line 2: mapping values are not allowed in this context; line 1 has a no-break space, so try a plain one`,
	} {
		path := writeFile(t, "file.yaml", text)
		if err := config.ReadYAML(path, new(config.Profiles)); err == nil || err.Error() != path+": "+want {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

type settingsLog struct{ strings.Builder }

func (*settingsLog) CheckKey(key string) error {
	if key == "bad" {
		return errors.New("refused")
	}
	return nil
}

func (*settingsLog) IsList(key string) bool { return key == "list" }

func (l *settingsLog) Set(key, value string) error {
	_, err := l.WriteString(key + "=" + value + " ")
	return err
}

func TestReadSettings(t *testing.T) {
	for text, want := range map[string]string{
		"":                               "",
		"# only a comment\n":             "",
		"b: 007\na: true\n":              "b=007 a=true ",
		"\ufeff---\r\nb: 'x'\r\n---\r\n": "b=x ",
		"{b: &v 1.50, a: *v}":            "b=1.50 a=1.50 ",
		"a: 1\nb:\n":                     `a=1 line 2: key "b" needs a single value`,
		"a: 1\nb:\n  c: 1\n":             `a=1 line 2: key "b" needs a single value`,
		"list: [1, b]\n":                 "list=1 list=b ",
		"list: 1,b\n":                    "list=1,b ",
		"list: [1, [b]]\n":               `list=1 line 1: key "list" needs a list, such as [a, b]`,
		"a: [1]\n":                       `line 1: key "a" needs a single value`,
		"a: 1\n\nbad:\n  - 2\n":          "a=1 line 3: refused",
	} {
		path, got := writeFile(t, "file.yaml", text), &settingsLog{}
		if err := config.ReadSettings(path, got); err != nil {
			got.WriteString(strings.TrimPrefix(err.Error(), path+": "))
		}
		if got.String() != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}
