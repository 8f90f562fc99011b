package avro_test

import (
	"bytes"
	"compress/flate"
	"errors"
	"strings"
	"testing"

	twmb "github.com/twmb/avro"
	"github.com/twmb/avro/ocf"

	"github.com/leatstream/leat/internal/avro"
)

func TestHeaders(t *testing.T) {
	framed := append(avro.AppendConfluent(nil, 258), 'x')
	equal(t, string(framed), "\x00\x00\x00\x01\x02x")
	id, datum, err := avro.CutConfluent(framed)
	equal(t, [3]any{id, string(datum), err}, [3]any{int32(258), "x", nil})
	_, _, err = avro.CutConfluent([]byte(`{"a":1}`))
	fails(t, err, "not Confluent-framed: it should start with 00 and a 4-byte schema ID, but starts with 7b 22 61 22")

	want, err := twmb.MustParse(suit).AppendSingleObject(nil, "B")
	equal(t, err, nil)
	equal(t, string(append(avro.AppendSingleObject(nil, parse(t, suit).Fingerprint()), 2)), string(want))
	fingerprint, datum, err := avro.CutSingleObject(want)
	equal(t, [3]any{fingerprint, string(datum), err}, [3]any{parse(t, suit).Fingerprint(), "\x02", nil})
	_, _, err = avro.CutSingleObject(want[:9])
	fails(t, err, "not an Avro single object")

	_, err = avro.ParseFraming("guess")
	fails(t, err, "confluent, bare, single-object or container")
	_, err = avro.ParseUnions("")
	fails(t, err, "plain or tagged")
}

func TestConfluentBytesHaveNoLength(t *testing.T) {
	schema := parse(t, `"bytes"`)
	equal(t, string(encode(t, schema.Confluent(), avro.Plain, `"abc"`)), "abc")
	equal(t, mustDecode(t, schema.Confluent(), parse(t, `["null","string"]`), avro.Tagged, []byte("abc")), `{"string":"abc"}`)
	equal(t, string(encode(t, schema, avro.Plain, `"abc"`)), "\x06abc")
}

// readFile returns the JSON of each datum in a container file, a line each.
func readFile(data []byte) (string, error) {
	file, err := avro.OpenFile(data)
	if err != nil {
		return "", err
	}
	schema, err := avro.Parse(string(file.Schema))
	if err != nil {
		return "", err
	}
	decoder, err := avro.NewDecoder(schema, nil, avro.Plain)
	if err != nil {
		return "", err
	}
	var lines []byte
	err = file.Each(schema, func(datum []byte) (err error) {
		lines, err = decoder.AppendJSON(lines, datum)
		lines = append(lines, '\n')
		return err
	})
	return string(lines), err
}

// libraryFiles returns the same strings in a file for each codec.
func libraryFiles(t testing.TB) (files [][]byte) {
	for _, codec := range []ocf.Codec{nil, ocf.DeflateCodec(flate.BestSpeed), ocf.SnappyCodec(), ocf.MustZstdCodec(nil, nil)} {
		var file bytes.Buffer
		w, err := ocf.NewWriter(&file, twmb.MustParse(`"string"`), ocf.WithCodec(codec), ocf.WithBlockCount(2), ocf.WithSyncMarker([16]byte{1}))
		if err != nil {
			t.Fatal(err)
		}
		equal(t, errors.Join(w.Encode("a"), w.Encode("b"), w.Encode("c"), w.Close()), nil)
		files = append(files, file.Bytes())
	}
	return files
}

func TestEachCodecAndEveryCut(t *testing.T) {
	const want = "\"a\"\n\"b\"\n\"c\"\n"
	for _, file := range libraryFiles(t) {
		var whole []string
		for size := range len(file) + 1 {
			if lines, err := readFile(file[:size]); err == nil {
				whole = append(whole, lines)
			}
		}
		equal(t, strings.Join(whole, "|"), "|"+want[:8]+"|"+want) // only where a block ends
	}
}

func TestTheLibraryReadsOurFiles(t *testing.T) {
	r, err := ocf.NewReader(bytes.NewReader(avro.AppendFile(nil, parse(t, suit), []byte{2}, []byte{0})))
	if err != nil {
		t.Fatal(err)
	}
	var got [2]string
	equal(t, errors.Join(r.Decode(&got[0]), r.Decode(&got[1]), r.Close()), nil)
	equal(t, got, [2]string{"B", "A"})
}

func TestBadFiles(t *testing.T) {
	const marker = "0123456789abcdef"
	sized := func(text string) string { return long(int64(len(text))) + text }
	header := func(schema, codec string) string {
		return "Obj\x01\x04" + sized("avro.schema") + sized(schema) + sized("avro.codec") + sized(codec) + "\x00" + marker
	}
	block := func(count int64, data string) string { return long(count) + sized(data) + marker }
	zstd := ocf.MustZstdCodec(nil, nil)
	defer zstd.Close()
	zeros, err := zstd.Compress(make([]byte, 1<<20))
	equal(t, err, nil)

	for file, want := range map[string]string{
		"":                      "not an Avro container file: it is empty",
		"Obj\x01\x00" + marker:  "has no schema",
		"Obj\x01" + long(1<<60): "damaged or cut short at byte 4",
		header(`"int"`, "xz"):   `codec is "xz"`,
		header(`"int"`, "null") + "\x02\x00" + strings.ToUpper(marker):    "does not end with the file's marker",
		header(`"int"`, "null") + block(1, "\x02\x02"):                    "1 bytes left over",
		header(`"int"`, "null") + block(2, "\x02"):                        "datum 2 of the container file: at byte 0",
		header(`"int"`, "null") + block(-1, ""):                           "more values than its size allows",
		header(`"null"`, "null") + strings.Repeat(block(4000, ""), 2):     "more values than its size allows",
		header(`"int"`, "null") + strings.Repeat(block(0, ""), 1001):      "more than 1000 empty blocks",
		header(`"int"`, "deflate") + block(1, "\xff"):                     "the deflate block at byte 59 of the container file is damaged",
		header(`"int"`, "snappy") + block(1, "\xff\xff\xff\xff\x07crc.."): "expands to more than",
	} {
		_, err := readFile([]byte(file))
		fails(t, err, want)
	}

	empties := record("R", `a "bytes"`, "b "+array(record("E")))
	_, err = readFile([]byte(header(empties, "null") + block(1, sized(strings.Repeat("x", 5<<20))+long(1<<26)+"\x00")))
	fails(t, err, "up to 67108864")

	megabyte := `{"type":"fixed","name":"F","size":1048576}`
	file, err := avro.OpenFile([]byte(header(megabyte, "zstandard") + strings.Repeat(block(1, string(zeros)), 1000)))
	equal(t, err, nil)
	var datums int
	fails(t, file.Each(parse(t, megabyte), func([]byte) error { datums++; return nil }), "expands to more than the limit")
	equal(t, datums, 64)
}

func FuzzFile(f *testing.F) {
	for _, file := range libraryFiles(f) {
		f.Add(file)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		file, err := avro.OpenFile(data)
		if err != nil {
			return
		}
		if schema, err := avro.Parse(string(file.Schema)); err == nil {
			_ = file.Each(schema, func(datum []byte) error {
				if err := schema.Validate(datum); err != nil && !strings.Contains(err.Error(), "more values") {
					t.Fatal(err)
				}
				return nil
			})
		}
	})
}
