package limit

import (
	"testing"

	"google.golang.org/protobuf/proto"

	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

func FuzzCountMissesNoEntry(f *testing.F) {
	seed, _ := proto.Marshal(&leatv1.ConsumeRequest{
		Chain:     []*leatv1.Step{{Params: map[string]string{"a": "b"}}},
		Subscribe: []*leatv1.Subscription{{Start: &leatv1.Position{Accumulators: [][]byte{{}, {}}}}},
	})
	f.Add(seed)
	f.Fuzz(func(t *testing.T, data []byte) {
		counted := methodNamed("/leat.v1.Data/Consume").request.count(data)
		var request leatv1.ConsumeRequest
		_ = proto.Unmarshal(data, &request) // what comes before a fault takes memory too
		decoded := len(request.GetChain()) + len(request.GetSubscribe()) + len(request.GetCredits())
		for _, step := range request.GetChain() {
			decoded += len(step.GetParams())
		}
		for _, subscription := range request.GetSubscribe() {
			decoded += len(subscription.GetStart().GetAccumulators())
		}
		if counted < decoded {
			t.Fatalf("counted %d entries, and %d were decoded", counted, decoded)
		}
	})
}

func TestLargerSizesNameMethodsThatExist(t *testing.T) {
	for name := range largerSizes {
		if methodNamed(name).request == nil {
			t.Errorf("there is no method %s", name)
		}
	}
}
