package builtin

import (
	"context"
	"errors"

	"github.com/leatstream/leat/internal/avro"
	"github.com/leatstream/leat/internal/avro/schemas"
	"github.com/leatstream/leat/internal/transform"
)

var avroEncode = definition{
	name:        "avro-encode",
	description: "Turns JSON into Avro",
	kind:        transform.Map,
	params: []Param{
		{Name: writerSchema, Description: "the schema to write with: an ID, SUBJECT[:VERSION] or JSON"},
		{Name: "framing", Description: "confluent (the default), bare, single-object or container", Optional: true},
		unionsParam,
		registryParam,
	},
	bind:       bindAvroEncode,
	burstBytes: avroBurstBytes,
}

func bindAvroEncode(ctx context.Context, params map[string]string, registries schemas.Registries) (*Binding, error) {
	p, err := readAvroParams(params, registries, avro.Confluent)
	if err != nil {
		return nil, err
	}
	writer, err := p.schema(ctx, writerSchema)
	if err != nil {
		return nil, err
	}
	if err := writer.CheckDefaults(); err != nil {
		return nil, badParam(writerSchema, err)
	}
	var header []byte
	switch p.framing {
	case avro.Confluent:
		if writer.ID == 0 {
			return nil, errors.New("confluent framing needs a schema's ID, which one given as JSON lacks; register it, or choose another framing")
		}
		header, writer.Schema = avro.AppendConfluent(nil, writer.ID), writer.Confluent()
	case avro.SingleObject:
		header = avro.AppendSingleObject(nil, writer.Fingerprint())
	}
	encoder := avro.NewEncoder(writer.Schema, p.unions)
	return &Binding{Fixed: p.fixed, newWorker: func(transform.Setup) worker {
		var results scratch
		return func(_ context.Context, in *transform.Record, out *transform.Output) error {
			value, err := encoder.AppendDatum(append(results.buffer, header...), in.Value)
			if err != nil {
				return err
			}
			if p.framing == avro.Container {
				value = avro.AppendFile(nil, writer.Schema, value)
			}
			return results.add(out, in, in.Key, value)
		}
	}}, nil
}
