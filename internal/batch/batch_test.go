package batch_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"math"
	"runtime"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
	"pgregory.net/rapid"

	"github.com/leatstream/leat/internal/batch"
)

const recordLimit = 1 << 20

var compressions = []batch.Compression{batch.None, batch.Gzip, batch.Snappy, batch.LZ4, batch.Zstd}

func build(compression batch.Compression, records ...batch.Record) batch.Batch {
	var builder batch.Builder
	for i := range records {
		builder.Add(&records[i])
	}
	b := builder.Finish().Compress(compression)
	b.Seal(batch.Producer{ID: 7, Epoch: 2, Sequence: 40})
	return b
}

func readAll(b batch.Batch) (records []batch.Record, err error) {
	reader := b.Reader()
	for record := (batch.Record{}); reader.Next(&record); {
		records = append(records, record)
	}
	return records, reader.Err()
}

// anyRecords has nulls, empties, repeated header keys, times that go backwards
// and values that compress.
func anyRecords(t *rapid.T) []batch.Record {
	field := rapid.OneOf(rapid.Just([]byte(nil)), rapid.Just([]byte{}), rapid.SliceOfN(rapid.Byte(), 1, 200), rapid.Just(bytes.Repeat([]byte("ab"), 40_000)))
	records := make([]batch.Record, rapid.IntRange(1, 12).Draw(t, "count"))
	for i := range records {
		records[i] = batch.Record{
			Offset:    int64(i),
			Timestamp: rapid.Int64Range(0, 1<<42).Draw(t, "time"),
			Key:       field.Draw(t, "key"),
			Value:     field.Draw(t, "value"),
		}
		for range rapid.IntRange(0, 2).Draw(t, "headers") {
			key := rapid.SampledFrom([]string{"", "k", "ключ"}).Draw(t, "name")
			records[i].Headers = append(records[i].Headers, batch.Header{Key: key, Value: field.Draw(t, "header")})
		}
	}
	return records
}

// sameBytes is fast, and tells nil from empty.
var sameBytes = cmp.Comparer(func(a, b []byte) bool { return bytes.Equal(a, b) && (a == nil) == (b == nil) })

func TestRecordsComeBackAsBuilt(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := anyRecords(t)
		b := build(rapid.SampledFrom(compressions).Draw(t, "compression"), want...)
		if err := b.Validate(batch.MaxRecordSize); err != nil {
			t.Fatal(err)
		}
		b.Stamp(1000, 3)
		for i := range want {
			want[i].Offset += 1000
		}
		got, err := readAll(b)
		if err = errors.Join(err, b.Verify()); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(want, got, sameBytes); diff != "" {
			t.Fatal(diff)
		}
	})
}

func TestEveryFlippedBitOutsideTheStampIsSeen(t *testing.T) {
	good := build(batch.None, batch.Record{Key: []byte("k"), Value: []byte("v")})
	for bit := range len(good) * 8 {
		b := batch.Batch(bytes.Clone(good))
		b[bit/8] ^= 1 << (bit % 8)
		stampChanged := b.BaseOffset() != good.BaseOffset() || b.LeaderEpoch() != good.LeaderEpoch()
		if !stampChanged && !errors.Is(b.Verify(), batch.ErrMalformed) {
			t.Errorf("bit %d went unseen", bit)
		}
	}
}

// withChecksum makes the length and checksum right, whatever else b says.
func withChecksum(b []byte) batch.Batch {
	binary.BigEndian.PutUint32(b[8:], uint32(len(b)-12))
	binary.BigEndian.PutUint32(b[17:], crc32.Checksum(b[21:], crc32.MakeTable(crc32.Castagnoli)))
	return b
}

// P5
func TestLiesUnderAGoodChecksumAreRefused(t *testing.T) {
	put32 := func(at int, v int32) func([]byte) []byte {
		return func(b []byte) []byte { binary.BigEndian.PutUint32(b[at:], uint32(v)); return b }
	}
	claimRecords := func(n int32) func([]byte) []byte {
		return func(b []byte) []byte { return put32(57, n)(put32(23, n-1)(b)) }
	}
	for name, lie := range map[string]func([]byte) []byte{
		"count against offsets": put32(57, 3),
		"no records":            claimRecords(0),
		"too few records":       claimRecords(1),
		"2^31-1 records":        claimRecords(math.MaxInt32),
		"latest time":           put32(39, 99),
		"negative sequence":     put32(53, -5),
		"old format":            func(b []byte) []byte { b[16] = 1; return b },
		"unknown compression":   func(b []byte) []byte { b[22] = 7; return b },
		"transactional":         func(b []byte) []byte { b[22] = 1 << 4; return b },
		"record length":         func(b []byte) []byte { b[61] += 2; return b },
		"record offset":         func(b []byte) []byte { b[64] = 2; return b },
		"cut short":             func(b []byte) []byte { return b[:len(b)-1] },
		"trailing byte":         func(b []byte) []byte { return append(b, 0) },
	} {
		b := withChecksum(lie(build(batch.None, batch.Record{Value: []byte("a")}, batch.Record{Offset: 1, Value: []byte("b")})))
		if err := b.Validate(recordLimit); !errors.Is(err, batch.ErrMalformed) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

// P5
func TestRecordLimits(t *testing.T) {
	for _, compression := range compressions {
		atLimit := batch.Record{Key: []byte("k"), Value: make([]byte, recordLimit-1)}
		if err := build(compression, atLimit).Validate(recordLimit); err != nil {
			t.Errorf("%s: %v", compression, err)
		}
		if err := build(compression, atLimit).Validate(recordLimit - 1); !errors.Is(err, batch.ErrTooLarge) {
			t.Errorf("%s, one byte over: got %v", compression, err)
		}
	}
	crowded := batch.Record{Headers: make([]batch.Header, batch.MaxHeaders+1)}
	if err := build(batch.None, crowded).Validate(recordLimit); !errors.Is(err, batch.ErrTooLarge) {
		t.Errorf("too many headers: got %v", err)
	}
}

// claiming returns a batch that says that body is one compressed record.
func claiming(compression batch.Compression, body []byte) batch.Batch {
	b := slices.Concat(build(batch.None, batch.Record{})[:batch.HeaderSize], body)
	b[22] = byte(compression)
	return withChecksum(b)
}

const xerialHeader = "\x82SNAPPY\x00\x00\x00\x00\x01\x00\x00\x00\x01"

func xerialBlock(data []byte) []byte {
	block := snappy.Encode(nil, data)
	return append(binary.BigEndian.AppendUint32(nil, uint32(len(block))), block...)
}

// T5. Each format lets its units follow one another, which makes a gigabyte cheap.
func TestBombsAreRefusedInBoundedMemory(t *testing.T) {
	const mebibytes = 1024
	zeros := make([]byte, 1<<20)
	unit := func(writer func(io.Writer) io.WriteCloser) []byte {
		var out bytes.Buffer
		w := writer(&out)
		if _, err := w.Write(zeros); errors.Join(err, w.Close()) != nil {
			t.Fatal(err)
		}
		return out.Bytes()
	}
	gzipped := unit(func(w io.Writer) io.WriteCloser { return gzip.NewWriter(w) })
	lz4ed := unit(func(w io.Writer) io.WriteCloser { return lz4.NewWriter(w) })
	zstded := unit(func(w io.Writer) io.WriteCloser { e, _ := zstd.NewWriter(w); return e })

	for _, c := range []struct {
		name        string
		compression batch.Compression
		body        []byte
		want        error
	}{
		{"gzip zeros", batch.Gzip, bytes.Repeat(gzipped, mebibytes), batch.ErrTooLarge},
		{"lz4 zeros", batch.LZ4, bytes.Repeat(lz4ed, mebibytes), batch.ErrTooLarge},
		{"zstd zeros", batch.Zstd, bytes.Repeat(zstded, mebibytes), batch.ErrTooLarge},
		{"snappy zeros", batch.Snappy, append([]byte(xerialHeader), bytes.Repeat(xerialBlock(zeros), mebibytes)...), batch.ErrTooLarge},
		{"gzip cut", batch.Gzip, gzipped[:len(gzipped)/2], batch.ErrMalformed},
		{"lz4 cut", batch.LZ4, lz4ed[:len(lz4ed)/2], batch.ErrMalformed},
		{"zstd cut", batch.Zstd, zstded[:len(zstded)/2], batch.ErrMalformed},
		{"snappy cut", batch.Snappy, snappy.Encode(nil, zeros)[:20_000], batch.ErrMalformed},
		{"gzip false size", batch.Gzip, append(bytes.Clone(gzipped[:len(gzipped)-4]), 0xff, 0xff, 0xff, 0x7f), batch.ErrMalformed},
		{"snappy false size", batch.Snappy, binary.AppendUvarint(nil, 1<<30), batch.ErrTooLarge},
		{"snappy impossible size", batch.Snappy, binary.AppendUvarint(nil, 1<<20), batch.ErrMalformed},
		{"xerial false block size", batch.Snappy, []byte(xerialHeader + "\x7f\xff\xff\xff\x00"), batch.ErrMalformed},
		{"zstd false size", batch.Zstd, []byte("\x28\xb5\x2f\xfd\xa0\x00\x00\x00\x40\x01\x00\x00"), batch.ErrMalformed},
		{"zstd huge window", batch.Zstd, []byte("\x28\xb5\x2f\xfd\x00\xa0\x01\x00\x00"), batch.ErrMalformed},
		{"lz4 false size", batch.LZ4, []byte("\x04\x22\x4d\x18\x68\x40\x00\x00\x00\x40\x00\x00\x00\x00\x61\x01\x00\x00\x80\x00\x00\x00\x00\x00"), batch.ErrMalformed},
	} {
		b := claiming(c.compression, c.body)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		err := b.Validate(8 << 20)
		runtime.ReadMemStats(&after)
		if !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", c.name, err, c.want)
		}
		if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 128<<20 {
			t.Errorf("%s: allocated %d bytes", c.name, allocated)
		}
	}
}

func TestSnappyInXerialForm(t *testing.T) {
	records := build(batch.None, batch.Record{Value: []byte("split between blocks")})[batch.HeaderSize:]
	body := append(append([]byte(xerialHeader), xerialBlock(records[:9])...), xerialBlock(records[9:])...)
	got, err := readAll(claiming(batch.Snappy, body))
	if err != nil || string(got[0].Value) != "split between blocks" {
		t.Fatalf("got %v, %v", got, err)
	}
}

// P5: whatever Validate accepts can be read, and builds into the same records.
func FuzzValidate(f *testing.F) {
	for _, compression := range compressions {
		f.Add([]byte(build(compression,
			batch.Record{Key: []byte("k"), Value: bytes.Repeat([]byte("v"), 300), Headers: []batch.Header{{Key: "h"}}},
			batch.Record{Offset: 1, Timestamp: 5})))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if first, rest, err := batch.Cut(data); err == nil && len(first)+len(rest) != len(data) {
			t.Fatal("Cut lost bytes")
		}
		if len(data) >= batch.HeaderSize {
			data = withChecksum(bytes.Clone(data))
		}
		b := batch.Batch(data)
		if err := b.Validate(recordLimit); err != nil {
			if !errors.Is(err, batch.ErrMalformed) && !errors.Is(err, batch.ErrTooLarge) {
				t.Fatalf("an error of no known kind: %v", err)
			}
			return
		}
		records, err := readAll(b)
		if err != nil || len(records) != b.Count() {
			t.Fatalf("read %d of %d records: %v", len(records), b.Count(), err)
		}
		again, err := readAll(build(batch.None, records...))
		if diff := cmp.Diff(records, again, sameBytes); err != nil || diff != "" {
			t.Fatal(err, diff)
		}
	})
}

func BenchmarkBuild(b *testing.B) {
	record, buf := batch.Record{Value: make([]byte, 128)}, make([]byte, 1<<20)
	var builder batch.Builder
	for b.Loop() {
		if record.Offset = int64(builder.Count()); record.Offset%4000 == 0 {
			builder.Reset(buf)
		}
		builder.Add(&record)
	}
}

func BenchmarkValidate(b *testing.B) {
	records := make([]batch.Record, 4000)
	for i := range records {
		records[i] = batch.Record{Offset: int64(i), Value: make([]byte, 128)}
	}
	built := build(batch.None, records...)
	b.SetBytes(int64(len(built)))
	for b.Loop() {
		if err := built.Validate(recordLimit); err != nil {
			b.Fatal(err)
		}
	}
}
