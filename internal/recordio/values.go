package recordio

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/leatstream/leat/client"
)

// A valueLayout shows a record's value alone.
type valueLayout func(out, value []byte, show showing) ([]byte, error)

func (l valueLayout) appendRecord(out []byte, record *client.Record, show showing) ([]byte, error) {
	return l(out, record.Value, show)
}

// Raw shows values as they are.
func Raw() Layout { return valueLayout(appendRaw) }

// Binary shows values as hex dumps.
func Binary() Layout { return valueLayout(appendDump) }

// Dynamic is Binary for values that look binary, and Raw for the rest.
func Dynamic() Layout { return ifBinary(appendDump) }

// Text is Raw, but shows only the size of a value that looks binary.
func Text() Layout {
	return ifBinary(func(out, value []byte, _ showing) ([]byte, error) {
		return fmt.Appendf(out, "binary: (%d bytes)", len(value)), nil
	})
}

// EscapedText is Raw, but always escapes a value that looks binary.
func EscapedText() Layout {
	return ifBinary(func(out, value []byte, _ showing) ([]byte, error) { return AppendEscaped(out, value), nil })
}

// JSON shows values indented, with their keys sorted. Strings and numbers keep their
// spelling, and a tombstone is null.
func JSON() Layout { return valueLayout(appendIndented) }

func ifBinary(binary valueLayout) valueLayout {
	const sniffed = 1024
	return func(out, value []byte, show showing) ([]byte, error) {
		if bytes.IndexByte(value[:min(len(value), sniffed)], 0) >= 0 {
			return binary(out, value, show)
		}
		return appendRaw(out, value, show)
	}
}

func appendRaw(out, value []byte, show showing) ([]byte, error) { return show.text(out, value), nil }

func appendDump(out, value []byte, _ showing) ([]byte, error) {
	const dumpWidth = 78
	return append(append(out, hex.Dump(value)...), strings.Repeat("-", dumpWidth)...), nil
}

func appendIndented(out, value []byte, show showing) ([]byte, error) {
	if value == nil {
		return append(out, "null"...), nil
	}
	return appendSorted(out, value, show, jsontext.WithIndent("  "), jsontext.AllowDuplicateNames(true))
}

func appendSorted(out, value []byte, show showing, options ...jsontext.Options) ([]byte, error) {
	start := len(out)
	out, err := jsontext.AppendFormat(out, value, append(options, jsontext.ReorderRawObjects(true), jsontext.PreserveRawStrings(true))...)
	if err != nil {
		return nil, unfitError{notJSON(err)}
	}
	if show.escaped {
		out = escapeJSON(out, start)
	}
	return out, nil
}

// WithKey puts "[key] " before what another layout shows.
func WithKey(layout Layout) Layout { return keyed{layout} }

type keyed struct{ Layout }

func (k keyed) appendRecord(out []byte, record *client.Record, show showing) ([]byte, error) {
	out = append(appendKey(append(out, '['), record.Key, show), "] "...)
	return k.Layout.appendRecord(out, record, show)
}
