package downlink

import (
	"encoding/json"
	"errors"
	"reflect"
	"slices"

	"github.com/leatstream/leat/internal/agent/recon"
	"github.com/leatstream/leat/internal/agent/warp"
	"github.com/leatstream/leat/internal/wire"
)

// Recon is a whole key, value or command as its text, for what JSON cannot say: Recon("@Cart{n:2}").
// It may be written as JSON too, and is read in one canonical form.
type Recon string

func encode(value any) (v recon.Value, err error) {
	if text, ok := value.(Recon); ok {
		v, err = warp.ParseBody(string(text))
	} else {
		var doc []byte
		if doc, err = json.Marshal(value); err == nil {
			v, err = recon.FromJSON(doc)
		}
	}
	if err != nil {
		return v, wire.Invalid.Errorf("%v", err)
	}
	return v, nil
}

// decode returns the zero T if there is nothing to decode.
func decode[T any](c content) (value T, err error) {
	if !c.exists {
		return value, nil
	}
	if text, ok := any(&value).(*Recon); ok {
		*text = Recon(c.text)
		return value, nil
	}
	v, err := recon.Parse(c.text)
	if err == nil {
		err = json.Unmarshal(recon.AppendJSON(nil, v), &value)
	}
	// Recon has one empty record for [] and {}, which a slice does not take. Any type takes null.
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && mismatch.Type.Kind() == reflect.Slice {
		value = *new(T)
		err = json.Unmarshal(recon.AppendJSON(nil, withoutEmptyRecords(v)), &value)
	}
	if err != nil {
		return *new(T), wire.Invalid.Errorf("the lane's %.100s does not fit the type %s: %v", c.text, reflect.TypeFor[T](), err)
	}
	return value, nil
}

func withoutEmptyRecords(v recon.Value) recon.Value {
	if v.Kind() != recon.KindRecord {
		return v
	} else if len(v.Items()) == 0 {
		return recon.Extant()
	}
	items := slices.Clone(v.Items())
	for i := range items {
		items[i].Value = withoutEmptyRecords(items[i].Value)
	}
	return recon.Record(items...)
}
