package recordio

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/batch"
)

const byteOrderMark = "\xef\xbb\xbf"

// IsBlank reports whether a line of JSON lines holds no record.
func IsBlank(line []byte) bool {
	if len(line) > 0 && line[0] > ' ' && line[0] != byteOrderMark[0] {
		return false
	}
	return len(bytes.TrimLeft(bytes.TrimPrefix(line, []byte(byteOrderMark)), " \t\r\n")) == 0
}

// TrimByteOrderMark returns a line without the mark that some editors put first.
func TrimByteOrderMark(line []byte) ([]byte, error) {
	if bytes.HasPrefix(line, []byte("\xff\xfe")) || bytes.HasPrefix(line, []byte("\xfe\xff")) {
		return nil, errors.New("it is UTF-16; convert the input to UTF-8")
	}
	return bytes.TrimPrefix(line, []byte(byteOrderMark)), nil
}

// MaxJSONLine is the longest that JSONLines makes a record of up to size bytes.
func MaxJSONLine(size int) int {
	const escaped, framing = len(`\u0000`), 256
	return size*escaped + (batch.MaxHeaders+1)*framing
}

// A JSONLineParser reads what JSONLines writes. Only "value" is required, and
// "partition", "offset" and "position" are passed over. A key or value that is JSON other
// than a string or null stands for its own text. The zero parser is ready for use.
type JSONLineParser struct {
	line    bytes.Buffer
	decoder jsontext.Decoder
	data    []byte // of the record's keys and values
	scratch []byte
	headers []client.Header
}

// Parse returns the record on a line, which is valid until the next call.
func (p *JSONLineParser) Parse(line []byte) (client.Record, error) {
	line, err := TrimByteOrderMark(line)
	if err != nil {
		return client.Record{}, err
	}
	p.line = *bytes.NewBuffer(line)
	// A value's own JSON may repeat names. The record's are checked here.
	p.decoder.Reset(&p.line, jsontext.AllowDuplicateNames(true))
	p.data, p.headers = p.data[:0], p.headers[:0]
	if p.data == nil {
		p.data = []byte{} // so that no empty key or value is nil
	}

	record, err := p.record()
	if err == nil {
		if _, end := p.decoder.ReadToken(); !errors.Is(end, io.EOF) {
			err = errors.New("more follows the record; give each record a line of its own")
		}
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = errors.New("it ends in the middle of its JSON; give each record whole on one line")
	} else if _, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		err = notJSON(err)
	}
	return record, err
}

// fields is a set of those that an object has had.
type fields uint8

const (
	hasKey fields = 1 << iota
	hasValue
	hasTime
	hasHeaders
)

func (f *fields) add(field fields, name string) error {
	if *f&field != 0 {
		return fmt.Errorf("it gives the %s twice", name)
	}
	*f |= field
	return nil
}

func (p *JSONLineParser) record() (record client.Record, err error) {
	var seen fields
	err = p.object(func(name []byte) (err error) {
		switch string(name) {
		case "partition", "offset", "position":
			return p.decoder.SkipValue()
		case "time":
			if err = seen.add(hasTime, "time"); err == nil {
				record.Time, err = p.time()
			}
			return err
		case "headers":
			if err = seen.add(hasHeaders, "headers"); err == nil {
				err = p.readHeaders()
			}
			return err
		}
		return p.keyOrValue(name, &seen, &record.Key, &record.Value, "key, value, key_base64, value_base64, headers and time")
	})
	if err == nil && seen&hasValue == 0 {
		err = errors.New(`it has no "value"; a tombstone has "value":null`)
	}
	record.Headers = p.headers
	return record, err
}

func (p *JSONLineParser) readHeaders() error {
	switch token, err := p.decoder.ReadToken(); {
	case err != nil, token.Kind() == 'n':
		return err
	case token.Kind() != '[':
		return errors.New(`"headers" must be a list, such as [{"key":"a","value":"b"}]`)
	}
	for p.decoder.PeekKind() != ']' {
		if len(p.headers) == batch.MaxHeaders {
			return fmt.Errorf("it has more headers than the limit of %d", batch.MaxHeaders)
		}
		if err := p.readHeader(); err != nil {
			return fmt.Errorf("header %d: %w", len(p.headers)+1, err)
		}
	}
	_, err := p.decoder.ReadToken()
	return err
}

func (p *JSONLineParser) readHeader() error {
	var seen fields
	var key, value []byte
	err := p.object(func(name []byte) error {
		return p.keyOrValue(name, &seen, &key, &value, "key, value, key_base64 and value_base64")
	})
	if err != nil {
		return err
	} else if key == nil || seen&hasValue == 0 {
		return errors.New(`it needs a "key" and a "value"`)
	}
	// The last line's header in this place has most likely the same key, which saves a copy.
	p.headers = slices.Grow(p.headers, 1)[:len(p.headers)+1]
	header := &p.headers[len(p.headers)-1]
	if header.Value = value; header.Key != string(key) {
		header.Key = string(key)
	}
	return nil
}

func (p *JSONLineParser) keyOrValue(name []byte, seen *fields, key, value *[]byte, known string) (err error) {
	plain, encoded := bytes.CutSuffix(name, []byte("_base64"))
	target, field, what := key, hasKey, "key"
	if string(plain) == "value" {
		target, field, what = value, hasValue, "value"
	} else if string(plain) != "key" {
		return fmt.Errorf("it has the unknown field %.40q; the fields are %s", name, known)
	}
	if err = seen.add(field, what); err != nil {
		return err
	}
	text, err := p.decoder.ReadValue()
	if err != nil || text.Kind() == 'n' {
		return err
	}
	start := len(p.data)
	switch {
	case encoded && text.Kind() == '"':
		p.data, err = base64.StdEncoding.AppendDecode(p.data, p.unquote(text))
	case encoded:
		err = errors.New("it is no string")
	case text.Kind() == '"':
		p.data = append(p.data, p.unquote(text)...)
	default:
		p.data = append(p.data, text...)
	}
	if err != nil {
		return fmt.Errorf(`"%s_base64" is not base64 (%v)`, what, err)
	}
	*target = p.data[start:len(p.data):len(p.data)]
	return nil
}

func (p *JSONLineParser) time() (t time.Time, err error) {
	text, err := p.decoder.ReadValue()
	if err != nil || text.Kind() == 'n' {
		return t, err
	}
	if text.Kind() == '"' {
		err = t.UnmarshalText(p.unquote(text))
	} else {
		var millis int64
		millis, err = strconv.ParseInt(string(text), 10, 64)
		t = time.UnixMilli(millis)
	}
	if err != nil || t.IsZero() { // a producer would take the zero time for none
		return t, fmt.Errorf(`%.40s is not a record's time, such as "2026-03-13T09:15:00Z" or a number of Unix milliseconds`, []byte(text))
	}
	return t, nil
}

// object calls member with each name, for it to read the value.
func (p *JSONLineParser) object(member func(name []byte) error) error {
	return eachMember(&p.decoder, func(quoted []byte) error { return member(p.unquote(quoted)) })
}

// unquote takes a string that the decoder has checked. The result is valid until the next read.
func (p *JSONLineParser) unquote(quoted []byte) []byte {
	if bytes.IndexByte(quoted, '\\') < 0 {
		return quoted[1 : len(quoted)-1]
	}
	p.scratch, _ = jsontext.AppendUnquote(p.scratch[:0], quoted)
	return p.scratch
}
