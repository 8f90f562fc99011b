//go:build cgo

package records_test

import (
	"testing"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/transform/wasmtest"
	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/smartmodule/abi"
)

func TestAChainMayChangeKeysUnlessARetryCouldGoElsewhere(t *testing.T) {
	s := newSite(t, 1, client.Partitions(8))
	var rekeyed abi.OutputWriter
	rekeyed.Reset()
	rekeyed.Add(abi.Record{Key: []byte("new"), Value: []byte("v")})
	output, status := rekeyed.Finish(abi.Map, nil, nil)
	s.Must(s.admin.CreateModule(s.Ctx, "rekey", wasmtest.ReplyAs("map", int32(status), output)))

	record := &leatv1.ProducerRecord{Key: []byte("old"), Value: []byte(wasmtest.Trigger)}
	request := &leatv1.SendRequest{Topic: topic, Records: []*leatv1.ProducerRecord{record}, Transforms: []*leatv1.Transform{{Uses: "rekey"}}}
	same(t, s.sendRequest(request).GetPartitions(), s.send(&leatv1.ProducerRecord{Key: []byte("new")}).GetPartitions()...)

	request.ProducerId, request.Sequence = s.newID(), 1
	_, err := s.Send(s.Ctx, request)
	s.wantError(err, wire.Invalid, "changed its key", "stored nothing")
	record.Partition = new(int32(3))
	same(t, s.sendRequest(request).GetPartitions(), 3)
}
