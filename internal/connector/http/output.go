package http

import (
	"encoding/base64"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// An output wraps the bodies of one response as the config asks. The zero value leaves them bare.
type output struct {
	json bool
	// buffer begins with a head of so many bytes, which all its records share.
	buffer []byte
	head   int
}

func (s *Source) newOutput(response *http.Response) *output {
	o := &output{json: s.outputType == "json"}
	switch full := s.outputParts == "full"; {
	case o.json && full:
		o.buffer = jsonHead(response)
	case o.json:
		o.buffer = []byte("{")
	case full:
		o.buffer = textHead(response)
	}
	o.head = len(o.buffer)
	return o
}

// value lasts until the next call.
func (o *output) value(body []byte) []byte {
	if o.head == 0 {
		return body
	}
	switch o.buffer = o.buffer[:o.head]; {
	case !o.json:
		o.buffer = append(o.buffer, body...)
	case utf8.Valid(body):
		o.buffer, _ = jsontext.AppendQuote(append(o.buffer, `"body":`...), body) // fails only for what is not UTF-8
		o.buffer = append(o.buffer, '}')
	default:
		o.buffer = append(base64.StdEncoding.AppendEncode(append(o.buffer, `"body_base64":"`...), body), `"}`...)
	}
	return o.buffer
}

func textHead(response *http.Response) []byte {
	head := fmt.Appendf(nil, "%s %s\n", response.Proto, statusLine(response.StatusCode))
	for _, name := range slices.Sorted(maps.Keys(response.Header)) {
		for _, value := range response.Header[name] {
			head = fmt.Appendf(head, "%s: %s\n", strings.ToLower(name), value)
		}
	}
	return append(head, '\n')
}

// jsonHead is an object that is left open for the body.
func jsonHead(response *http.Response) []byte {
	type status struct {
		Version string `json:"version"`
		Code    int    `json:"code"`
		String  string `json:"string"`
	}
	head := struct {
		Status status         `json:"status"`
		Text   map[string]any `json:"header"`
		Binary map[string]any `json:"header_base64,omitempty"`
	}{status{response.Proto, response.StatusCode, http.StatusText(response.StatusCode)}, map[string]any{}, map[string]any{}}

	for name, values := range response.Header {
		into := head.Text
		if !utf8.ValidString(strings.Join(values, "\n")) {
			into, values = head.Binary, slices.Clone(values)
			for i, value := range values {
				values[i] = base64.StdEncoding.EncodeToString([]byte(value))
			}
		}
		if name = strings.ToLower(name); len(values) == 1 {
			into[name] = values[0]
		} else {
			into[name] = values
		}
	}
	object, _ := json.Marshal(head, json.Deterministic(true)) // all its text is UTF-8
	return append(object[:len(object)-1], ',')
}
