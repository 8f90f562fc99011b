package abi

import (
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"unicode/utf8"
)

// Params are a module's parameters. They are the whole input of init.
type Params []Param

// Param is one parameter.
type Param struct{ Name, Value string }

// NewParams sorts params by name, and refuses any that a guest would misread.
func NewParams(params map[string]string) (Params, error) {
	if len(params) > math.MaxUint16 {
		return nil, fmt.Errorf("there are %d parameters, and the limit is %d", len(params), math.MaxUint16)
	}
	var sorted Params
	for _, name := range slices.Sorted(maps.Keys(params)) {
		value := params[name]
		if len(name) > MaxStringBytes || len(value) > MaxStringBytes {
			return nil, fmt.Errorf("parameter %.64q is longer than the limit of %d bytes", name, MaxStringBytes)
		}
		if !utf8.ValidString(name) || !utf8.ValidString(value) {
			return nil, fmt.Errorf("parameter %.64q is not UTF-8", name)
		}
		sorted = append(sorted, Param{name, value})
	}
	return sorted, nil
}

// Append appends the encoding of p to dst.
func (p Params) Append(dst []byte, version Version) []byte {
	dst = binary.BigEndian.AppendUint16(dst, uint16(len(p)))
	for _, param := range p {
		dst = appendString(appendString(dst, param.Name), param.Value)
	}
	if version == Current {
		dst = append(dst, 0) // no look-back settings, which guests never use
	}
	return dst
}

// DecodeParams decodes the input of init.
func DecodeParams(b []byte, version Version) (Params, error) {
	r := reader{buf: b}
	params := r.params(version)
	return params, r.err
}

func (r *reader) params(version Version) (params Params) {
	if version != Legacy && version != Current {
		r.fail(fmt.Errorf("version %d is not supported", version))
	}
	for n := r.fixed(2); n > 0 && r.err == nil; n-- {
		params = append(params, Param{Name: r.string(), Value: r.string()})
	}
	if version == Current && r.present() {
		r.fail(errors.New("look-back settings are not supported"))
	}
	return params
}

// AppendHint appends the output of an init that returns [StatusInitRefused].
func AppendHint(dst []byte, hint string) []byte { return appendString(dst, hint) }

// DecodeHint decodes the output of an init that returned [StatusInitRefused].
func DecodeHint(b []byte) (string, error) {
	r := reader{buf: b}
	hint := r.string()
	return hint, r.err
}
