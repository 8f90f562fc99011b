package avro_test

import (
	"encoding/binary"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	twmb "github.com/twmb/avro"

	"github.com/leatstream/leat/internal/avro"
)

func TestRandomSchemasAgreeWithTheLibrary(t *testing.T) {
	for seed := range uint64(300) {
		s := newSample(seed)
		writer, reader := parse(t, s.Writer), parse(t, s.Reader)
		theirWriter, theirReader := twmb.MustParse(writer.Compact()), twmb.MustParse(s.Reader)
		equal(t, reader.Fingerprint(), binary.BigEndian.Uint64(theirReader.Fingerprint(twmb.NewRabin())))
		equal(t, avro.CheckCompatibility(reader, writer) == nil, twmb.CheckCompatibility(theirReader, theirWriter) == nil)

		datum := encode(t, writer, avro.Tagged, s.Value)
		agree(t, theirWriter, datum, theirWriter, s.Value)
		resolved, err := twmb.Resolve(theirWriter, theirReader)
		if err != nil {
			t.Fatal(err)
		}
		json := mustDecode(t, writer, reader, avro.Tagged, datum)
		agree(t, resolved, datum, theirReader, json)
		equal(t, mustDecode(t, reader, nil, avro.Tagged, encode(t, reader, avro.Tagged, json)), json) // so in the reader's order
		if t.Failed() {
			t.Fatalf("seed %d: %+v", seed, s)
		}
	}
}

// agree checks that the library finds the same value in a datum and in tagged JSON.
func agree(t *testing.T, ofDatum *twmb.Schema, datum []byte, ofJSON *twmb.Schema, json string) {
	t.Helper()
	var want, got any
	rest, err := ofDatum.Decode(datum, &want, twmb.TaggedUnions())
	equal(t, [2]any{len(rest), err}, [2]any{0, nil})
	equal(t, ofJSON.DecodeJSON([]byte(json), &got, twmb.TaggedUnions(), twmb.RejectUnknownKeys()), nil)
	equal(t, cmp.Diff(want, got, cmpopts.EquateNaNs(), cmpopts.EquateEmpty()), "")
}
