package builtin

import (
	"context"
	"errors"
	"fmt"

	"github.com/leatstream/leat/internal/avro"
	"github.com/leatstream/leat/internal/avro/schemas"
	"github.com/leatstream/leat/internal/transform"
)

var avroDecode = definition{
	name:        "avro-decode",
	description: "Turns Avro into JSON; a container file becomes a record for each datum",
	kind:        transform.ArrayMap,
	params: []Param{
		{Name: "framing", Description: "confluent, bare, single-object or container (default bare with a writer-schema, else confluent)", Optional: true},
		{Name: writerSchema, Description: "the schema that wrote the data: an ID, SUBJECT[:VERSION] or JSON", Optional: true},
		{Name: readerSchema, Description: "the schema whose shape the JSON has (default the writer's)", Optional: true},
		unionsParam,
		registryParam,
	},
	bind:       bindAvroDecode,
	burstBytes: avroBurstBytes,
}

func bindAvroDecode(ctx context.Context, params map[string]string, registries schemas.Registries) (*Binding, error) {
	usual := avro.Confluent
	_, hasWriter := params[writerSchema]
	if hasWriter {
		usual = avro.Bare
	}
	p, err := readAvroParams(params, registries, usual)
	switch {
	case err != nil:
	case hasWriter && p.framing == avro.Container:
		err = errors.New("a container file holds its writer's schema; leave out writer-schema, or make it the reader-schema")
	case hasWriter || p.framing == avro.Container:
	case p.framing == avro.Bare:
		err = errors.New("a bare datum does not name its schema; give a writer-schema")
	case p.framing == avro.SingleObject && p.source != nil:
		err = errors.New("an outside registry cannot be searched by a single object's fingerprint; give a writer-schema")
	default:
		err = p.needSource()
	}
	if err != nil {
		return nil, err
	}
	shared, err := newDecoders(ctx, p)
	if err != nil {
		return nil, err
	}
	return &Binding{Fixed: p.fixed, newWorker: func(setup transform.Setup) worker {
		return (&avroReader{decoders: shared, setup: setup}).read
	}}, nil
}

// An avroReader is a worker of avro-decode.
type avroReader struct {
	*decoders
	setup   transform.Setup
	results scratch
	// Most records have the writer of the one before.
	lastRef schemas.Ref
	last    *avro.Decoder
}

func (r *avroReader) read(ctx context.Context, in *transform.Record, out *transform.Output) (err error) {
	var ref schemas.Ref
	datum := in.Value
	switch r.framing {
	case avro.Container:
		return r.readFile(ctx, in, out)
	case avro.Confluent:
		ref.ID, datum, err = avro.CutConfluent(in.Value)
	case avro.SingleObject:
		ref.ByFingerprint = true
		ref.Fingerprint, datum, err = avro.CutSingleObject(in.Value)
	}
	if err != nil {
		return fmt.Errorf("%w; check the framing", err)
	}
	if r.last == nil || ref != r.lastRef {
		decoder, err := r.named(ctx, ref, r.setup)
		if err != nil {
			return err
		}
		r.lastRef, r.last = ref, decoder
	}
	return r.emit(r.last, datum, in, out)
}

func (r *avroReader) readFile(ctx context.Context, in *transform.Record, out *transform.Output) error {
	file, err := avro.OpenFile(in.Value)
	if err != nil {
		return err
	}
	made := r.ofFile(string(file.Schema))
	if made.err != nil {
		return made.err
	}
	count := 0
	return file.Each(made.writer, func(datum []byte) error {
		if count++; count > maxResults {
			return errTooManyResults
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		return r.emit(made.decoder, datum, in, out)
	})
}

func (r *avroReader) emit(decoder *avro.Decoder, datum []byte, in *transform.Record, out *transform.Output) error {
	value, err := decoder.AppendJSON(r.results.buffer, datum)
	if err != nil {
		return err
	}
	return r.results.add(out, in, in.Key, value)
}
