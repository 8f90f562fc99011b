package wire

import (
	"bytes"
	"fmt"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

func TestOutgoingIsPlainProtobuf(t *testing.T) {
	head := &leatv1.ProduceRequest{Appends: []*leatv1.Append{{Id: 4}}}
	encoded, err := codec{}.Marshal(&Outgoing{Message: head, Batches: mem.BufferSlice{mem.SliceBuffer("one"), mem.SliceBuffer("two")}})
	if err != nil {
		t.Fatal(err)
	}
	var got leatv1.ProduceRequest
	if err := proto.Unmarshal(encoded.Materialize(), &got); err != nil || string(got.GetBatches()) != "onetwo" || got.GetAppends()[0].GetId() != 4 {
		t.Fatalf("got %v, %v", &got, err)
	}
}

// Incoming must read any bytes just as the protobuf library does.
func FuzzIncoming(f *testing.F) {
	whole, _ := proto.Marshal(&leatv1.ProduceRequest{Route: &leatv1.Route{TopicId: 1}, Batches: []byte("batches")})
	f.Add(whole)
	f.Add(append([]byte("\x7a\x05first"), whole...))
	f.Add([]byte("\x7a\x7fshort"))
	f.Fuzz(func(t *testing.T, data []byte) {
		var want, got leatv1.ProduceRequest
		wantErr := proto.Unmarshal(data, &want)
		in := &Incoming{Message: &got, Pool: new(Pool)}
		half := len(data) / 2
		err := codec{}.Unmarshal(mem.BufferSlice{mem.SliceBuffer(data[:half]), mem.SliceBuffer(data[half:])}, in)
		if (err == nil) != (wantErr == nil) {
			t.Fatalf("got %v, want %v", err, wantErr)
		}
		if got.Batches = bytes.Clone(in.Batches); err == nil && !proto.Equal(&got, &want) {
			t.Fatalf("got %v, want %v", &got, &want)
		}
	})
}

func TestEveryReasonSurvivesGRPC(t *testing.T) {
	for number := range leatv1.Reason_name {
		reason := Reason(number)
		sent := status.Convert(fmt.Errorf("wrapped: %w", reason.Errorf("bad \xff byte")))
		if (sent.Code() == codes.Internal) != (reason == 0) {
			t.Errorf("%v has code %v", reason, sent.Code())
		}
		if got, want := FromStatus(t.Context(), sent.Err()), (Error{reason, "bad \uFFFD byte"}); fmt.Sprintf("%#v", got) != fmt.Sprintf("%#v", &want) {
			t.Errorf("%v came back as %#v", reason, got)
		}
	}
}
