package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

// ReadYAML decodes a file into out. It refuses unknown keys, repeated keys and
// a second document, and its errors name the file and the line. An empty file
// leaves out as it was.
func ReadYAML(path string, out any) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if err := decodeYAML(text, out); err != nil {
		return fmt.Errorf("%s: %s", path, explain(err, text))
	}
	return nil
}

func decodeYAML(text []byte, out any) error {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	decoder.KnownFields(true)
	err := decoder.Decode(out)
	for err == nil {
		var next yaml.Node
		if err = decoder.Decode(&next); err == nil && next.Content[0].ShortTag() != "!!null" {
			return fmt.Errorf("line %d: a second document begins, but only one is expected", next.Line)
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// explain words the decoder's first complaint in terms of the file, not of Go's types.
func explain(err error, text []byte) string {
	mismatches, ok := errors.AsType[*yaml.TypeError](err)
	if !ok {
		return strings.Replace(err.Error(), "yaml: ", "not valid YAML: ", 1) + unseenCause(err, text)
	}
	message := mismatches.Errors[0]
	for _, rewording := range [][2]string{
		{`field (.*) not found in type .*`, `unknown key "$1"`},
		{`mapping key (.*) already defined at`, `key $1 is already set on`},
		{`(?s)cannot unmarshal .* into \[\].*`, `expected a list, such as [a, b]`},
		{`(?s)cannot unmarshal .* into (map\[|\w+\.).*`, `expected keys and values, written as "key: value"`},
		{`cannot unmarshal !!(map|seq) into .*`, `expected a single value`},
	} {
		message = regexp.MustCompile(rewording[0]).ReplaceAllString(message, rewording[1])
	}
	return message
}

// unseenCause points out what makes a file that looks right fail to parse.
func unseenCause(err error, text []byte) string {
	if before, _, found := bytes.Cut(text, []byte("\u00a0")); found {
		return fmt.Sprintf("; line %d has a no-break space, so try a plain one", 1+bytes.Count(before, []byte("\n")))
	}
	if strings.HasSuffix(err.Error(), "cannot start any token") {
		return ", such as a tab or a backquote"
	}
	return ""
}
