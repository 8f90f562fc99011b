package abi_test

import (
	"bytes"
	"encoding/hex"
	"errors"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/leatstream/leat/smartmodule/abi"
)

func unhex(text string) []byte {
	b, err := hex.DecodeString(strings.Join(strings.Fields(text), ""))
	if err != nil {
		panic(err)
	}
	return b
}

// The golden bytes went to, or came from, modules built on the fluvio-smartmodule crate.
var goldenInputs = []struct {
	kind    abi.Kind
	version abi.Version
	input   abi.Input
	encoded []byte
}{
	{
		abi.Filter, abi.Current,
		abi.Input{BaseOffset: 100, BaseTimestamp: 1700000000000, Records: []abi.Record{
			{Value: []byte("xy")},
			{OffsetDelta: 1, TimestampDelta: 5, Key: []byte("k"), Value: []byte("ab")},
		}},
		unhex(`0000000000000064 00000018 00000002  10 00 00 00 00 04 7879 00  14 00 0a 02 01 02 6b 04 6162 00
			000000 00000000 0000018bcfe56800`),
	},
	{
		abi.ArrayMap, abi.Legacy,
		abi.Input{BaseOffset: 100, Records: []abi.Record{{OffsetDelta: 3, TimestampDelta: 5, Value: []byte("[1,2]")}}},
		unhex(`0000000000000064 00000010 00000001  16 00 0a 06 00 0a 5b312c325d 00  0000 00000000`),
	},
	{
		abi.Aggregate, abi.Legacy,
		abi.Input{BaseOffset: 100, Records: []abi.Record{{Value: []byte("1")}}, Accumulator: []byte("10")},
		unhex(`0000000000000064 0000000c 00000001  0e 00 00 00 00 02 31 00  0000 00000000  00000002 3130`),
	},
}

const parseHint = "invalid digit found in string"

var goldenOutputs = []struct {
	kind    abi.Kind
	output  abi.Output
	encoded []byte
}{
	{
		abi.Filter,
		abi.Output{Records: []abi.Record{{OffsetDelta: 1, TimestampDelta: 5, Key: []byte("k"), Value: []byte("ab")}}},
		unhex(`00000001  14 00 0a 02 01 02 6b 04 6162 00  00`),
	},
	{
		abi.ArrayMap,
		abi.Output{Records: []abi.Record{{Value: []byte("1")}, {Value: []byte("2")}}},
		unhex(`00000002  0e 00 00 00 00 02 31 00  0e 00 00 00 00 02 32 00  00`),
	},
	{
		abi.Aggregate,
		abi.Output{Records: []abi.Record{{Value: []byte("101")}}, Accumulator: []byte("101")},
		unhex(`00000001  12 00 00 00 00 06 313031 00  00  00000003 313031`),
	},
	{
		abi.FilterMap,
		abi.Output{
			Records: []abi.Record{{Value: []byte("4")}},
			Error:   &abi.RecordError{Hint: parseHint, Offset: 101, Key: []byte("k"), Value: []byte("x")},
		},
		unhex(`00000001  0e 00 00 00 00 02 34 00  01 001d` + hex.EncodeToString([]byte(parseHint)) + `0000000000000065 04 01 02 6b 02 78`),
	},
}

func encodeOutput(out abi.Output, kind abi.Kind) ([]byte, abi.Status) {
	var w abi.OutputWriter
	w.Reset()
	for _, r := range out.Records {
		w.Add(r)
	}
	return w.Finish(kind, out.Error, out.Accumulator)
}

func wantEqual[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestGoldenInputs(t *testing.T) {
	for _, golden := range goldenInputs {
		wantEqual(t, golden.input.Append(nil, golden.kind, golden.version), golden.encoded)
		var in abi.Input
		wantEqual(t, in.Decode(golden.encoded, golden.kind, golden.version), nil)
		wantEqual(t, in, golden.input)
		for n := range golden.encoded {
			if in.Decode(golden.encoded[:n], golden.kind, golden.version) == nil {
				t.Errorf("decoded the first %d bytes of %x", n, golden.encoded)
			}
		}
	}
}

func TestGoldenOutputs(t *testing.T) {
	for _, golden := range goldenOutputs {
		encoded, status := encodeOutput(golden.output, golden.kind)
		wantEqual(t, encoded, golden.encoded)
		wantEqual(t, int(status), len(golden.output.Records))
		var out abi.Output
		wantEqual(t, out.Decode(golden.encoded, golden.kind, 2), nil)
		wantEqual(t, out, golden.output)
		for n := range golden.encoded {
			if out.Decode(golden.encoded[:n], golden.kind, 2) == nil {
				t.Errorf("decoded the first %d bytes of %x", n, golden.encoded)
			}
		}
		if err := out.Decode(golden.encoded, golden.kind, 0); !errors.Is(err, abi.ErrTooManyRecords) {
			t.Errorf("got error %v with a limit of no records", err)
		}
	}
}

func TestGoldenParams(t *testing.T) {
	params, err := abi.NewParams(map[string]string{"key": "a"})
	wantEqual(t, err, nil)
	for version, encoded := range map[abi.Version][]byte{
		abi.Legacy:  unhex(`0001 0003 6b6579 0001 61`),
		abi.Current: unhex(`0001 0003 6b6579 0001 61 00`),
	} {
		wantEqual(t, params.Append(nil, version), encoded)
		decoded, err := abi.DecodeParams(encoded, version)
		wantEqual(t, err, nil)
		wantEqual(t, decoded, params)
	}
}

func TestProbeIsAnInputCutShort(t *testing.T) {
	const probe = `0000000000000000 00000004 00000000 000000 00000000`
	for kind, want := range map[abi.Kind][]byte{abi.Map: unhex(probe), abi.Aggregate: unhex(probe + `00000000`)} {
		wantEqual(t, abi.Probe(kind), want)
		if new(abi.Input).Decode(want, kind, abi.Current) == nil {
			t.Errorf("the probe for kind %d decodes", kind)
		}
	}
}

func TestLongHintIsCut(t *testing.T) {
	hint, err := abi.DecodeHint(abi.AppendHint(nil, strings.Repeat("x", 70_000)))
	wantEqual(t, err, nil)
	wantEqual(t, len(hint), abi.MaxStringBytes)
}

func TestHintWhoseLengthWrappedAroundIsRead(t *testing.T) {
	hint := strings.Repeat("x", 2<<16+3)
	encoded := slices.Concat(unhex("00 00 00 00  01 00 03"), []byte(hint), unhex("00 00 00 00 00 00 00 65  01  00 02 78"))
	var out abi.Output
	wantEqual(t, out.Decode(encoded, abi.Map, 1), nil)
	wantEqual(t, out.Error, &abi.RecordError{Hint: hint[:abi.MaxStringBytes], Offset: 101, Value: []byte("x")})
}

var goldenLookBackError = unhex("00 02 6e 6f  00 00 00 00 00 00 00 65  01 02 6b  02 78")

func TestLookBackError(t *testing.T) {
	want := &abi.RecordError{Hint: "no", Offset: 101, Key: []byte("k"), Value: []byte("x")}
	wantEqual(t, abi.AppendLookBackError(nil, want), goldenLookBackError)
	got, err := abi.DecodeLookBackError(goldenLookBackError)
	wantEqual(t, err, nil)
	wantEqual(t, got, want)
}

func FuzzLookBackError(f *testing.F) {
	f.Add(goldenLookBackError)
	f.Fuzz(func(t *testing.T, encoded []byte) {
		if first, err := abi.DecodeLookBackError(encoded); err == nil && len(encoded) <= abi.MaxStringBytes {
			second, err := abi.DecodeLookBackError(abi.AppendLookBackError(nil, first))
			wantEqual(t, err, nil)
			wantEqual(t, second, first)
		}
	})
}

func TestAppendingToADecodedValueSparesTheNext(t *testing.T) {
	golden := goldenInputs[0]
	encoded := bytes.Clone(golden.encoded)
	var in abi.Input
	wantEqual(t, in.Decode(encoded, golden.kind, golden.version), nil)
	in.Records[0].Value = append(in.Records[0].Value, "0123456789"...)
	wantEqual(t, encoded, golden.encoded)
}

// Whatever decodes must survive being encoded and decoded again.
func FuzzInput(f *testing.F) {
	for _, golden := range goldenInputs {
		f.Add(golden.encoded, uint8(golden.kind), int32(golden.version))
	}
	f.Fuzz(func(t *testing.T, encoded []byte, k uint8, v int32) {
		kind, version := abi.Kind(k), abi.Version(v)
		var first, second abi.Input
		tooLong := len(encoded) > abi.MaxStringBytes // a string might be cut
		if first.Decode(encoded, kind, version) == nil && !tooLong {
			wantEqual(t, second.Decode(first.Append(nil, kind, version), kind, version), nil)
			wantEqual(t, second, first)
		}
	})
}

func FuzzOutput(f *testing.F) {
	for _, golden := range goldenOutputs {
		f.Add(golden.encoded, uint8(golden.kind))
	}
	f.Fuzz(func(t *testing.T, encoded []byte, k uint8) {
		kind := abi.Kind(k)
		var first, second abi.Output
		tooLong := len(encoded) > abi.MaxStringBytes
		if first.Decode(encoded, kind, math.MaxInt32) == nil && !tooLong {
			again, _ := encodeOutput(first, kind)
			wantEqual(t, second.Decode(again, kind, math.MaxInt32), nil)
			wantEqual(t, second, first)
		}
	})
}
