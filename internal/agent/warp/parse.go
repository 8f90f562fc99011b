package warp

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/leatstream/leat/internal/agent/recon"
)

// Parse reads a message. The envelope's strings point into it, or into one copy of it if it is bytes:
// clone any that is to be kept for long.
//
// Beyond Recon, it takes what senders write by hand: a node or lane without quotes, and JSON as the body of a command
// or as the value of its @update.
func Parse[T string | []byte](message T) (Envelope, error) {
	s := recon.Scan(strings.TrimPrefix(string(message), "\ufeff"))
	if s.Blank(); !s.Take('@') {
		return Envelope{}, errors.New("not a WARP envelope: it must start with a tag such as @sync or @command")
	}
	e := Envelope{Tag: Tag(s.Name())}
	if s.Err() == nil && !e.Tag.known() {
		// The tag is not repeated: some clients run a token into @auth.
		return Envelope{}, errors.New("the envelope's tag is not one of WARP's, such as @sync or @command")
	}
	if s.Take('(') {
		e.readHeaders(&s)
	}
	var err error
	if e.Tag == Command {
		e.Body, err = readCommand(&s)
	} else {
		e.Body, err = readBody(&s)
	}
	switch {
	case err != nil:
		return Envelope{}, err
	case !e.Tag.addressed():
		e.Node, e.Lane = "", ""
	case e.Node == "" || e.Lane == "":
		return Envelope{}, fmt.Errorf(`@%[1]s needs a node and a lane, as in @%[1]s(node:"/unit/0",lane:cart)`, e.Tag)
	}
	return e, nil
}

func (e *Envelope) readHeaders(s *recon.Scanner) {
	for position := 0; ; position++ {
		if s.Blank(); s.Take(')') {
			return
		}
		name := headerName(s)
		switch {
		case name == "node", name == "" && position == 0:
			e.Node = readURI(s)
		case name == "lane", name == "" && position == 1:
			e.Lane = readURI(s)
		default:
			s.Value()
		}
		if !s.Separator() {
			if !s.Take(')') {
				s.Expected("a comma or )")
			}
			return
		}
	}
}

// headerName reads a name and its colon, if they come next.
func headerName(s *recon.Scanner) (name string) {
	ahead := *s
	if isQuoted(ahead.Rest()) {
		name = ahead.Name()
	} else {
		name = ahead.Identifier()
	}
	if ahead.Spaces(); name == "" || !ahead.Take(':') {
		return ""
	}
	*s = ahead
	return name
}

func isQuoted(text string) bool { return text != "" && (text[0] == '"' || text[0] == '\'') }

func readURI(s *recon.Scanner) string {
	if s.Spaces(); isQuoted(s.Rest()) {
		return s.Name()
	}
	uri := s.Rest()
	if end := strings.IndexAny(uri, ",)\r\n"); end >= 0 {
		uri = uri[:end]
	}
	if before, after, found := strings.Cut(uri, ";"); found { // Recon's other separator, if a header follows
		next := recon.Scan(strings.TrimLeft(after, " \t"))
		if headerName(&next) != "" {
			uri = before
		}
	}
	if !utf8.ValidString(uri) {
		s.Expected("a URI in UTF-8")
		return ""
	}
	s.Skip(len(uri))
	return strings.TrimRight(uri, " \t")
}

// readBody reads what follows an attribute, to the end of the message.
func readBody(s *recon.Scanner) (recon.Value, error) {
	body := s.Value()
	s.End()
	return unbrace(body), s.Err()
}

// unbrace allows for the braces after an attribute, whose items join its record.
func unbrace(v recon.Value) recon.Value {
	if v.Kind() != recon.KindRecord {
		return v
	}
	return recon.Block(v.Items())
}

func readCommand(s *recon.Scanner) (body recon.Value, err error) {
	if s.Spaces(); strings.HasPrefix(s.Rest(), "@update(") {
		body, err = readUpdate(s)
	} else if body, err = readJSON(s.Rest()); errors.Is(err, recon.ErrNotJSON) {
		body, err = readBody(s)
	}
	if err != nil {
		return recon.Value{}, err
	}
	return body, body.Check()
}

func readUpdate(s *recon.Scanner) (recon.Value, error) {
	attr := s.Attr()
	value, err := readJSON(s.Rest())
	if !errors.Is(err, recon.ErrNotJSON) {
		return tagged(attr, value), err
	}
	s.Spaces()
	if ahead := *s; headerName(&ahead) != "" { // Swim's Python client leaves out the braces of a dict
		value = s.Block()
		s.End()
		return tagged(attr, value), s.Err()
	}
	value, err = readBody(s)
	return tagged(attr, value), err
}

// readJSON reads a JSON object or array, and returns recon.ErrNotJSON for anything else.
func readJSON(text string) (recon.Value, error) {
	const space = " \t\r\n"
	text = strings.TrimLeft(text, space)
	inside, isObject := strings.CutPrefix(text, "{")
	inside = strings.TrimLeft(inside, space)
	if strings.HasPrefix(text, "[") || isObject && (strings.HasPrefix(inside, `"`) || strings.HasPrefix(inside, "}")) {
		return recon.FromJSON([]byte(text))
	}
	return recon.Value{}, recon.ErrNotJSON
}

// ParseBody reads a body that stands alone, as a person types it: JSON if it is that, and otherwise a Recon document.
func ParseBody(text string) (recon.Value, error) {
	text = strings.TrimSpace(strings.TrimPrefix(text, "\ufeff"))
	if strings.HasPrefix(text, "@update(") {
		s := recon.Scan(text)
		return readCommand(&s)
	}
	body, err := recon.FromJSON([]byte(text))
	if errors.Is(err, recon.ErrNotJSON) {
		return recon.Parse(text)
	}
	return body, err
}
