package guest_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/leatstream/leat/smartmodule"
	"github.com/leatstream/leat/smartmodule/abi"
	"github.com/leatstream/leat/smartmodule/aggregate"
	"github.com/leatstream/leat/smartmodule/internal/guest"
)

func wantRefusal(t *testing.T, params abi.Params, text string) {
	t.Helper()
	output, status := guest.Init(params.Append(nil, abi.Current), abi.Current)
	if hint, _ := abi.DecodeHint(output); status != abi.StatusInitRefused || !strings.Contains(hint, text) {
		t.Errorf("got %v and hint %q, want a refusal with %q", status, hint, text)
	}
}

// A process is one instance, so this is one test.
func TestLifeOfAnInstance(t *testing.T) {
	t.Cleanup(guest.Unregister)
	wantRefusal(t, nil, "call Register from init")

	aggregate.RegisterWithParams(func(params smartmodule.Params) (aggregate.Func, error) {
		separator := params["separator"][0]
		return func(accumulator []byte, r smartmodule.Record) ([]byte, error) {
			if len(r.Value) == 0 {
				clear(accumulator)
				return nil, errors.New("empty")
			}
			return append(append(accumulator, separator), r.Value...), nil
		}, nil
	})
	wantRefusal(t, nil, "panic: runtime error: index out of range")
	if _, status := guest.Init(abi.Params{{Name: "separator", Value: ","}}.Append(nil, abi.Current), abi.Current); status != 0 {
		t.Fatalf("init returned %v", status)
	}

	in := abi.Input{BaseOffset: 100, Accumulator: []byte("a"), Records: []abi.Record{
		{Value: []byte("b")}, {OffsetDelta: 1}, {OffsetDelta: 2, Value: []byte("never seen")},
	}}
	encoded, status := guest.Transform(abi.Aggregate, in.Append(nil, abi.Aggregate, abi.Current), abi.Current)
	var out abi.Output
	if err := out.Decode(encoded, abi.Aggregate, 3); err != nil {
		t.Fatal(err)
	}
	if status != 1 || string(out.Accumulator) != "a,b" || out.Error == nil || out.Error.Offset != 101 {
		t.Errorf("got %v, accumulator %q and error %+v", status, out.Accumulator, out.Error)
	}
}
