//go:build cgo

package metrics_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/nodetest"
	"github.com/leatstream/leat/internal/service"
	"github.com/leatstream/leat/internal/transform/wasm"
	"github.com/leatstream/leat/internal/transform/wasmtest"
	"github.com/leatstream/leat/internal/web"
	"github.com/leatstream/leat/internal/wire"
)

func TestTransformsAreCountedUnderTheirModulesOwnNames(t *testing.T) {
	t.Parallel()
	const memory = 1 << 30
	r := nodetest.Start(t, func(r *nodetest.Rig) {
		r.Config.Engine, r.Config.Services = wasm.New(wasm.Limits{TotalMemoryBytes: memory}), []service.Service{web.Serve}
	})
	c := r.CreateTopic()
	r.Produce(c, "[1,2,3]", "[4,5]", wasmtest.Trigger)
	read := func() page { return scrapeRig(r) }

	r.Want("1", "2", "3", "4", "5")(r.Read(c, client.Transform("array-map-json", nil), client.SkipErrors(func(*client.RecordError) {})))
	p := read()
	p.want(t, page{
		`leat_transform_input_records_total{module="array-map-json"}`:          3,
		`leat_transform_output_records_total{module="array-map-json"}`:         5,
		`leat_transform_errors_total{kind="rejected",module="array-map-json"}`: 1,
		`leat_transform_errors_total{kind="failed",module="array-map-json"}`:   0,
		`leat_consumed_records_total{topic="t"}`:                               5,
		`leat_transform_memory_limit_bytes`:                                    memory,
	})
	p.wantPositive(t, `leat_transform_seconds_total{module="array-map-json"}`)

	r.Must(c.Admin().CreateModule(r.Ctx, "keep", wasmtest.KeepAll()))
	consumer := r.Consumer(c, client.FromBeginning(), client.Transform("keep", nil))
	r.Want("[1,2,3]")(r.Take(consumer, 1))
	p = read()
	p.want(t, page{`leat_transform_instances{module="keep"}`: 1})
	p.wantPositive(t, "leat_transform_memory_bytes")
	r.Must(consumer.Close())
	await(t, r.Guard, read, page{`leat_transform_instances{module="keep"}`: 0, "leat_transform_memory_bytes": 0})

	response, err := http.Post("http://"+r.Node.HTTPAddr()+"/topics/t/records?smartmodule=regex-filter&param=regex=1", "application/x-ndjson", strings.NewReader("1\n2\n"))
	r.Must(err)
	r.Must(response.Body.Close())
	read().want(t, page{`leat_transform_input_records_total{module="regex-filter"}`: 2, `leat_transform_output_records_total{module="regex-filter"}`: 1})

	_, err = r.Read(c, client.Chain(client.Step{Module: "made-up", WASM: wasmtest.Trap()}))
	nodetest.WantError(t, err, wire.TransformFailed)
	p = read()
	p.want(t, page{`leat_transform_errors_total{kind="failed",module="(unnamed)"}`: 1})
	if found := p.with("made-up"); found != nil {
		t.Errorf("a caller's text is in %q", found)
	}
}
