package builtin

import (
	"context"
	"fmt"
	"time"

	"github.com/leatstream/leat/internal/avro"
	"github.com/leatstream/leat/internal/avro/schemas"
	"github.com/leatstream/leat/internal/transform"
	"github.com/leatstream/leat/internal/wire"
)

const (
	// keptDecoderBytes holds fifteen versions of a schema with a thousand fields.
	keptDecoderBytes = 32 << 20
	// quietTime is how long a record waits for its schema before the user is told.
	quietTime = time.Second
)

// decoders has a decoder for each writer that a stream has met lately. Its instances share it.
type decoders struct {
	*avroParams
	writer, reader schemas.Schema // as given, if they were
	given          *avro.Decoder  // of that writer
	kept           *schemas.Shelf[writerKey, decoding]
}

// A writerKey is how a record names its schema.
type writerKey struct {
	ref  schemas.Ref
	text string // in a container file
}

// A decoding is a writer's decoder, or why it has none.
type decoding struct {
	writer  *avro.Schema
	decoder *avro.Decoder
	err     error
}

func newDecoders(ctx context.Context, p *avroParams) (d *decoders, err error) {
	d = &decoders{avroParams: p, kept: schemas.NewShelf[writerKey, decoding](keptDecoderBytes)}
	if d.writer, err = p.schema(ctx, writerSchema); err != nil {
		return nil, err
	}
	if d.reader, err = p.schema(ctx, readerSchema); err != nil {
		return nil, err
	}
	if d.reader.Schema != nil && d.reader.CheckDefaults() != nil {
		return nil, badParam(readerSchema, d.reader.CheckDefaults())
	}
	if d.writer.Schema != nil {
		made := d.compile(d.writer.Schema, "the writer-schema")
		d.given, err = made.decoder, made.err
	}
	return d, err
}

func (d *decoders) compile(writer *avro.Schema, name string) decoding {
	if d.framing == avro.Confluent {
		writer = writer.Confluent()
	}
	decoder, err := avro.NewDecoder(writer, d.reader.Schema, d.unions)
	if err != nil {
		err = fmt.Errorf("the reader-schema cannot read %s: %w", name, err)
	}
	return decoding{writer, decoder, err}
}

func (d *decoders) keep(key writerKey, made decoding) {
	bytes := len(key.text)
	if made.writer != nil {
		bytes += made.writer.Size()
	}
	if made.decoder != nil {
		bytes += made.decoder.Size()
	}
	d.kept.Put(key, made, bytes)
}

func (d *decoders) ofFile(text string) decoding {
	made, ok := d.kept.Get(writerKey{text: text})
	if ok {
		return made
	}
	if writer, err := avro.ParseWritten(text); err != nil {
		made.err = fmt.Errorf("the file's schema cannot be used: %w", err)
	} else {
		made = d.compile(writer, "the file's schema")
	}
	d.keep(writerKey{text: text}, made)
	return made
}

// named returns the decoder for what a record's header names.
func (d *decoders) named(ctx context.Context, ref schemas.Ref, setup transform.Setup) (*avro.Decoder, error) {
	if d.given != nil {
		return d.given, d.checkGiven(ref)
	}
	made, ok := d.kept.Get(writerKey{ref: ref})
	if !ok {
		writer, err := d.lookUp(ctx, ref, setup)
		if err != nil {
			return nil, err
		}
		made = d.compile(writer.Schema, "the "+ref.String())
		d.keep(writerKey{ref: ref}, made)
	}
	return made.decoder, made.err
}

// checkGiven keeps a datum from being misread with a schema that is known not to be its own.
func (d *decoders) checkGiven(ref schemas.Ref) error {
	if d.framing == avro.Confluent && d.writer.ID != 0 && ref.ID != d.writer.ID || ref.ByFingerprint && ref.Fingerprint != d.writer.Fingerprint() {
		return fmt.Errorf("the record names the %v, which is not the writer-schema; to read the data of several schemas, give a reader-schema instead", ref)
	}
	return nil
}

// lookUp rejects the record only on the registry's word.
func (d *decoders) lookUp(ctx context.Context, ref schemas.Ref, setup transform.Setup) (writer schemas.Schema, err error) {
	patience, began, told := schemas.Patience, time.Now(), setup.Log == nil
	if d.registries.Persist {
		patience = 0
	}
	ended := setup.Stream.Away(ctx, func() {
		writer, err = d.source.Await(ctx, ref, setup.Stream.Arrived(), patience, func(cause error) {
			if !told && time.Since(began) >= quietTime {
				setup.Log(fmt.Sprintf("waiting for the %v: %v", ref, cause))
				told = true
			}
		})
	})
	switch {
	case ended != nil:
		return writer, ended
	case err == nil || schemas.IsDenial(err):
		return writer, err
	}
	reason := wire.TransformFailed
	if wire.Passing(err) {
		reason = wire.Unavailable
	}
	return writer, &transform.Interruption{Cause: reason.Errorf("cannot get the %v: %v", ref, err)}
}
