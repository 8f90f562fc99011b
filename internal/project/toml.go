package project

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/leatstream/leat/internal/config"
)

// readTOML decodes a file into out. Keys that out lacks are other tools' business,
// unless they look like a slip for one of known.
func readTOML(path string, out any, known []string) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return cannot("read", err)
	}
	if bytes.HasPrefix(text, []byte("\xff\xfe")) || bytes.HasPrefix(text, []byte("\xfe\xff")) {
		return fmt.Errorf("%s is in UTF-16; save it as UTF-8", path)
	}
	text = bytes.ReplaceAll(bytes.TrimPrefix(text, []byte("\ufeff")), []byte("\r\n"), []byte("\n"))

	err = toml.NewDecoder(bytes.NewReader(text)).DisallowUnknownFields().Decode(out)
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		err = findSlip(unknown.Errors, known)
	} else if mistake, ok := errors.AsType[*toml.DecodeError](err); ok {
		err = locate(mistake, reword(mistake))
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

func findSlip(unknown []toml.DecodeError, known []string) error {
	for _, mistake := range unknown {
		key := mistake.Key()
		last := key[len(key)-1]
		meant, near := config.Closest(last, known)
		switch {
		case near && meant != last:
			return locate(&mistake, fmt.Sprintf("unknown key; did you mean %q?", meant))
		case near && (len(key) == 1 || key[0] == "package"):
			return locate(&mistake, "this key does not belong here; check the [heading] above it")
		}
	}
	return nil
}

func locate(mistake *toml.DecodeError, message string) error {
	line, _ := mistake.Position()
	if key := mistake.Key(); len(key) > 0 {
		return fmt.Errorf("line %d: %s: %s", line, strings.Join(key, "."), message)
	}
	return fmt.Errorf("line %d: %s", line, message)
}

// reword puts the decoder's complaint in terms of the file, not of Go's types.
func reword(mistake *toml.DecodeError) string {
	message := strings.ReplaceAll(mistake.Error(), "toml: ", "")
	for _, rewording := range [][2]string{
		{`^cannot decode TOML .* bool$`, "expected true or false, without quotes"},
		{`^cannot (decode TOML|store) .* string$`, "expected text in quotes"},
		{`^cannot (decode TOML|store) .*(project\.Param|slice)$`, "expected a [[params]] heading for each parameter"},
		{`^cannot (decode TOML|store) .*`, "expected keys under a [heading]"},
	} {
		message = regexp.MustCompile(rewording[0]).ReplaceAllString(message, rewording[1])
	}
	return message
}
