package batch_test

import (
	"bytes"
	"math"
	"reflect"
	"testing"

	"github.com/leatstream/leat/internal/batch"
)

func TestFilterChangesNothingButWhatItLeavesOut(t *testing.T) {
	long := bytes.Repeat([]byte("v"), 500)
	records := []batch.Record{
		{Offset: 7, Timestamp: 20, Key: []byte("a"), Value: long},
		{Offset: 8, Timestamp: 10, Key: []byte{}, Value: long, Headers: []batch.Header{{Key: "h", Value: []byte("1")}}},
		{Offset: 9, Timestamp: 30, Key: []byte("c"), Value: long},
	}
	for c := batch.None; c <= batch.Zstd; c++ {
		var builder batch.Builder
		for i := range records {
			builder.Add(&records[i])
		}
		b := builder.Finish().Compress(c)
		b.Seal(batch.Producer{ID: 5, Epoch: 1, Sequence: 40})
		b.Stamp(7, 3)
		for subset := range 1 << len(records) {
			keep := func(r *batch.Record) bool { return subset>>(r.Offset-7)&1 == 1 }
			kept, err := b.Filter(keep)
			if err != nil || kept.Verify() != nil {
				t.Fatalf("%v, subset %b: %v, %v", c, subset, err, kept.Verify())
			}
			var got, want []batch.Record
			latest := int64(math.MinInt64)
			for _, record := range records {
				if keep(&record) {
					want, latest = append(want, record), max(latest, record.Timestamp)
				}
			}
			reader := kept.Reader()
			for record := (batch.Record{}); reader.Next(&record); {
				got = append(got, record)
			}
			sameHeader := kept.BaseOffset() == 7 && kept.NextOffset() == 10 && kept.LeaderEpoch() == 3 && kept.ProducerID() == 5 &&
				kept.NextSequence() == 43 && (subset == 0 || kept.Compression() == c && kept.MaxTimestamp() == latest)
			if reader.Err() != nil || !reflect.DeepEqual(got, want) || !sameHeader {
				t.Fatalf("%v, subset %b: got %v, %v, with header %x", c, subset, got, reader.Err(), kept[:batch.HeaderSize])
			}
		}
	}
}
