package recordio

import (
	"errors"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"
)

var errNotObject = errors.New("it is not a JSON object")

// eachMember reads an object. It calls member with each name, still quoted, for it to read the value.
func eachMember(decoder *jsontext.Decoder, member func(quoted []byte) error) error {
	if token, err := decoder.ReadToken(); err != nil {
		return err
	} else if token.Kind() != '{' {
		return errNotObject
	}
	for decoder.PeekKind() != '}' {
		name, err := decoder.ReadValue()
		if err == nil {
			err = member(name)
		}
		if err != nil {
			return err
		}
	}
	_, err := decoder.ReadToken()
	return err
}

// notJSON words a decoder's error without the name of its package.
func notJSON(err error) error {
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok && syntax.Err != nil {
		return fmt.Errorf("it is not JSON (%v, at byte %d)", syntax.Err, syntax.ByteOffset+1)
	}
	return fmt.Errorf("it is not JSON (%v)", err)
}
