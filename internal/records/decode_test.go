package records

import (
	"bytes"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/leatstream/leat/internal/batch"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

func FuzzDecodingAgreesWithProtobuf(f *testing.F) {
	seed, _ := proto.Marshal(&leatv1.SendRequest{Topic: "t", Sequence: 3, Transforms: []*leatv1.Transform{{Uses: "m"}}, Records: []*leatv1.ProducerRecord{
		{}, {Key: []byte{}, Value: []byte("v"), TimeMs: new(int64(-1)), Partition: new(int32(-2)), Headers: []*leatv1.RecordHeader{{Key: "k"}, {RawKey: []byte{0xff}, Value: []byte{}}}},
	}})
	f.Add(seed)
	f.Add(seed[:len(seed)/2])
	f.Fuzz(func(t *testing.T, encoded []byte) {
		want := new(leatv1.SendRequest)
		wantErr := proto.UnmarshalOptions{DiscardUnknown: true}.Unmarshal(encoded, want)
		for _, r := range want.GetRecords() {
			if len(r.GetHeaders()) > batch.MaxHeaders {
				t.Skip()
			}
			for _, h := range r.GetHeaders() {
				if len(h.GetRawKey()) == 0 {
					h.RawKey = []byte(h.GetKey())
				}
				h.Key = ""
			}
		}
		got, err := decodeWhole(encoded)
		if (err == nil) != (wantErr == nil) || err == nil && !proto.Equal(got, want) {
			t.Fatalf("got %v, %v; want %v, %v", got, err, want, wantErr)
		}
	})
}

func decodeWhole(encoded []byte) (*leatv1.SendRequest, error) {
	request, err := decodeSendRequest(encoded)
	if err != nil {
		return nil, err
	}
	for r, err := range request.records() {
		if err != nil {
			return nil, err
		}
		record := &leatv1.ProducerRecord{Key: r.Key, Value: r.Value}
		if !r.Time.IsZero() {
			record.TimeMs = new(r.Time.UnixMilli())
		}
		if r.placed {
			record.Partition = new(int32(r.Partition))
		}
		for _, h := range r.Headers {
			record.Headers = append(record.Headers, &leatv1.RecordHeader{RawKey: []byte(h.Key), Value: h.Value})
		}
		request.Records = append(request.Records, record)
	}
	return request.SendRequest, nil
}

func TestEmptyEntriesAreNotDecodedOneByOne(t *testing.T) {
	records := bytes.Repeat([]byte{byte(tagSentRecord), 2, byte(tagHeader), 0}, 10_000)
	allocations := testing.AllocsPerRun(1, func() {
		request, err := decodeSendRequest(records)
		if err != nil {
			t.Fatal(err)
		}
		for _, err := range request.records() {
			if err == nil {
				request.count--
			}
		}
		if request.count != 0 {
			t.Fatalf("%d records were left out", request.count)
		}
	})
	if allocations > 100 {
		t.Errorf("decoding took %v allocations", allocations)
	}
	const consumer, mark = "\x0a\x03\x0a\x01c", "\x22\x00"
	if checkpointOf([]byte(consumer+mark)) == nil || checkpointOf(append([]byte(consumer), bytes.Repeat([]byte(mark), maxFields)...)) != nil {
		t.Error("only a cursor of too many marks is to be refused")
	}
}
