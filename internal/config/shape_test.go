package config_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/leatstream/leat/internal/config"
)

func TestReadShaped(t *testing.T) {
	for text, want := range map[string]string{
		"# nothing\n": "",
		"\ufeffname: 007\r\nlimits:\r\n  max_size: '1 GB'\r\n": "007;1 GB;",
		`{"limits": {"nodes": [1, 2]}, "name": "a"}`:           "1;2;a;",
		"name: &n a\nlimits: {max-size: *n}\n":                 "a;a;",
		"name: ~\nlimits:\nold: null\n":                        "",
		"name:\n":                                              `line 1: key "name" needs a single value`,
		"name: [a]\n":                                          `line 1: key "name" needs a single value`,
		"- a\n":                                                `line 1: expected keys and values, written as "key: value"`,
		"limits: 3\n":                                          `line 1: key "limits" needs keys and values, written as "key: value"`,
		"limits: {nodes: 3}\n":                                 `line 1: key "limits.nodes" needs a list, such as [a, b]`,
		"limits: {nodes: [~]}\n":                               `line 1: key "limits.nodes" needs a list with no empty item`,
		"limits:\n  max-size: bad\n":                           `line 2: limits.max-size: no good`,
		"limits:\n  max-szie: 1\n":                             `line 2: unknown key "limits.max-szie"; did you mean "max-size"?`,
		"Name: a\n":                                            `line 1: unknown key "Name"; did you mean "name"?`,
		"limits:\nmax-size: 1\n":                               `line 2: unknown key "max-size"; it belongs under "limits"`,
		"colour: red\n":                                        `line 1: unknown key "colour"; the keys here are limits, name`,
		"limits:\n  max-size: 1\n  max_size: 2\n":              `1;line 3: key "limits.max_size" is already set on line 2`,
		"\nold:\n  a: 1\n":                                     `line 2: key "old" is gone`,
		"name: a\n---\nname: b\n":                              `line 2: a second document begins, but only one is expected`,
	} {
		var got strings.Builder
		value := config.Value(func(text string) error {
			if text == "bad" {
				return errors.New("no good")
			}
			_, err := got.WriteString(text + ";")
			return err
		})
		path := writeFile(t, "file.yaml", text)
		limits := config.Keys{"max-size": value, "nodes": config.List(func() config.Shape { return value })}
		if err := config.ReadShaped(path, config.Keys{"name": value, "limits": limits, "old": config.Refused("is gone")}); err != nil {
			got.WriteString(strings.TrimPrefix(err.Error(), path+": "))
		}
		if got.String() != want {
			t.Errorf("%q: got %q, want %q", text, got.String(), want)
		}
	}
}
