package batch_test

import (
	"bytes"
	"hash/crc32"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"pgregory.net/rapid"

	"github.com/leatstream/leat/internal/batch"
)

// These tests check the format against franz-go's independent implementation.

func TestFranzGoReadsOurBatches(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := anyRecords(t)
		ours := build(rapid.SampledFrom(compressions).Draw(t, "compression"), want...)
		ours.Stamp(0, 9)

		var header kmsg.RecordBatch
		if err := header.ReadFrom(ours); err != nil {
			t.Fatal(err)
		}
		if header.PartitionLeaderEpoch != 9 || header.ProducerID != 7 || header.ProducerEpoch != 2 || header.FirstSequence != 40 ||
			int(header.NumRecords) != len(want) || header.MaxTimestamp != ours.MaxTimestamp() {
			t.Fatalf("header: %+v", header)
		}

		// This checks the CRC, decompresses, and decodes each record with kmsg.
		fetched, _ := kgo.ProcessFetchPartition(kgo.ProcessFetchPartitionOpts{}, &kmsg.FetchResponseTopicPartition{RecordBatches: ours}, kgo.DefaultDecompressor(), nil)
		if fetched.Err != nil {
			t.Fatal(fetched.Err)
		}
		var got []batch.Record
		for _, r := range fetched.Records {
			record := batch.Record{Offset: r.Offset, Timestamp: r.Timestamp.UnixMilli(), Key: r.Key, Value: r.Value}
			for _, h := range r.Headers {
				record.Headers = append(record.Headers, batch.Header(h))
			}
			got = append(got, record)
		}
		if diff := cmp.Diff(want, got, sameBytes); diff != "" {
			t.Fatal(diff)
		}
	})
}

func TestWeReadFranzGoBatches(t *testing.T) {
	var compressors []kgo.Compressor
	for _, codec := range []kgo.CompressionCodec{kgo.NoCompression(), kgo.GzipCompression(), kgo.SnappyCompression(), kgo.Lz4Compression(), kgo.ZstdCompression()} {
		compressor, err := kgo.DefaultCompressor(codec)
		if err != nil {
			t.Fatal(err)
		}
		compressors = append(compressors, compressor)
	}
	rapid.Check(t, func(t *rapid.T) {
		want := anyRecords(t)
		theirs := franzGoBatch(want, compressors[rapid.IntRange(0, len(compressors)-1).Draw(t, "compression")])
		if err := theirs.Validate(batch.MaxRecordSize); err != nil {
			t.Fatal(err)
		}
		got, err := readAll(theirs)
		if diff := cmp.Diff(want, got, sameBytes); err != nil || diff != "" {
			t.Fatal(err, diff)
		}
	})
}

func franzGoBatch(records []batch.Record, compressor kgo.Compressor) batch.Batch {
	b := kmsg.RecordBatch{
		Magic: 2, ProducerID: -1, ProducerEpoch: -1, FirstSequence: -1,
		FirstTimestamp: records[0].Timestamp, NumRecords: int32(len(records)), LastOffsetDelta: int32(len(records) - 1),
	}
	for _, r := range records {
		record := kmsg.Record{TimestampDelta64: r.Timestamp - b.FirstTimestamp, OffsetDelta: int32(r.Offset), Key: r.Key, Value: r.Value}
		for _, h := range r.Headers {
			record.Headers = append(record.Headers, kmsg.Header{Key: h.Key, Value: h.Value})
		}
		record.Length = int32(len(record.AppendTo(nil)) - 1) // less the one byte of a zero length
		b.Records = record.AppendTo(b.Records)
		b.MaxTimestamp = max(b.MaxTimestamp, r.Timestamp)
	}
	if compressor != nil {
		compressed, codec := compressor.Compress(new(bytes.Buffer), b.Records)
		b.Records, b.Attributes = compressed, int16(codec)
	}
	b.Length = int32(len(b.AppendTo(nil)) - 12)
	b.CRC = int32(crc32.Checksum(b.AppendTo(nil)[21:], crc32.MakeTable(crc32.Castagnoli)))
	return b.AppendTo(nil)
}
