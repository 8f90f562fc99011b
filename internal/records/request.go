package records

import (
	"cmp"
	"context"
	"math"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/auth"
	"github.com/leatstream/leat/internal/chains"
	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

// maxFields fits a cursor of 10,000 partitions with a chain of 16 steps. An empty field
// decodes to fifty times its size, so their number needs a bound.
const maxFields = 1 << 18

// unmarshal decodes a cursor, or what a request has besides its records.
func unmarshal(encoded []byte, message proto.Message) error {
	if countFields(encoded, message.ProtoReflect().Descriptor()) > maxFields {
		return wire.TooLarge.Errorf("the request has more than %d fields besides its records: give it fewer steps, parameters or partitions", maxFields)
	}
	if (proto.UnmarshalOptions{DiscardUnknown: true}).Unmarshal(encoded, message) != nil {
		return errMalformed
	}
	return nil
}

// countFields stops once it is past maxFields. None of this service's messages contains itself.
func countFields(encoded []byte, of protoreflect.MessageDescriptor) (count int) {
	var f field
	for ; len(encoded) > 0 && count <= maxFields; count++ {
		var ok bool
		if encoded, ok = f.cut(encoded); !ok {
			break
		}
		switch known := of.Fields().ByNumber(protowire.Number(f.tag >> 3)); {
		case known == nil || protowire.Type(f.tag&7) != protowire.BytesType:
		case known.Message() != nil:
			count += countFields(f.bytes, known.Message())
		case known.IsPacked():
			count += len(f.bytes)
		}
	}
	return count
}

// A chainRequest is a SendRequest or a ReadRequest.
type chainRequest interface {
	GetTransforms() []*leatv1.Transform
	GetOnError() string
}

func chainOf(ctx context.Context, request chainRequest) (steps []client.Step, onError chains.OnError, err error) {
	if onError, err = chains.ParseOnError(cmp.Or(request.GetOnError(), "fail")); err != nil {
		return nil, onError, wire.Invalid.Errorf("on_error: %v", err)
	}
	if onError.DeadLetter != "" { // or the first bad record would show it
		if err := auth.Authorize(ctx, auth.Write, onError.DeadLetter); err != nil {
			return nil, onError, err
		}
	}
	for _, t := range request.GetTransforms() {
		if t.GetLookbackLast() < 0 || t.GetLookbackAgeMs() < 0 {
			return nil, onError, wire.Invalid.Errorf("the look-back of smartmodule %q cannot be negative", t.GetUses())
		}
		steps = append(steps, client.Step{
			Module: t.GetUses(), Params: t.GetParams(), Initial: t.GetInitial(),
			Lookback: client.Lookback{Last: t.GetLookbackLast(), Age: milliseconds(t.GetLookbackAgeMs())},
		})
	}
	return steps, onError, nil
}

func milliseconds[N int32 | int64](n N) time.Duration {
	return time.Duration(min(int64(n), math.MaxInt64/int64(time.Millisecond))) * time.Millisecond
}
