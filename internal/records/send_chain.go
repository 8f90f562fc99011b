package records

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/chains"
	"github.com/leatstream/leat/internal/wire"
)

// chunkSize is how many records and headers are decoded for a chain at a time.
const chunkSize = 4096

// A transformer takes a request's records through its chain, a chunk at a time.
type transformer struct {
	*submission
	runner   *chains.Runner
	numbered bool
	inputs   []client.Record
	placed   []bool
}

func (s *server) addTransformed(ctx context.Context, sent *submission, request *sendRequest, steps []client.Step, onError chains.OnError) error {
	for record, err := range request.records() { // before any dead letter is written
		if err != nil {
			return about(&record.Record, err)
		}
	}
	c, release, err := s.Client(ctx)
	if err != nil {
		return err
	}
	defer release()
	runner, err := chains.Open(ctx, steps, chains.Options{
		Engine: s.Engine, Cores: s.Cores, Meters: s.Meters, Registries: s.Registries, Client: c, Topic: request.GetTopic(), OnError: onError,
		Skipped: func(e *client.RecordError) { sent.reply.Skipped = append(sent.reply.Skipped, int32(e.Offset)) },
	})
	if err != nil {
		return err
	}
	t := &transformer{submission: sent, runner: runner, numbered: request.GetProducerId() != ""}
	return cmp.Or(t.runAll(ctx, request), runner.Close(ctx))
}

func (t *transformer) runAll(ctx context.Context, request *sendRequest) error {
	size := 0
	for record, err := range request.records() {
		if err != nil {
			return err
		}
		input := record.Record
		input.Headers = slices.Clone(input.Headers)
		if t.numbered && !record.placed {
			input.Partition = t.bundle.Pick(input.Key)
		}
		t.inputs, t.placed = append(t.inputs, input), append(t.placed, record.placed)
		if size += 1 + len(input.Headers); size >= chunkSize {
			if err := t.runChunk(ctx); err != nil {
				return err
			}
			size = 0
		}
	}
	return t.runChunk(ctx)
}

func (t *transformer) runChunk(ctx context.Context) error {
	timeless := make([]bool, len(t.inputs))
	for i := range t.inputs {
		timeless[i] = t.inputs[i].Time.IsZero()
	}
	_, err := t.runner.Run(ctx, t.inputs, func(output *client.Record) error {
		i := output.Offset - t.inputs[0].Offset
		if timeless[i] { // the time that the runner filled in would make a retry differ
			output.Time = time.Time{}
		}
		return t.emit(ctx, output, &t.inputs[i], t.placed[i])
	})
	t.inputs, t.placed = t.inputs[:0], t.placed[:0]
	return err
}

// emit adds an output. Under a producer ID it goes where its source would, so that a chain
// which gives a retry other outputs cannot store a source's a second time, elsewhere.
func (t *transformer) emit(ctx context.Context, output, source *client.Record, placed bool) error {
	rekeyed := output.Key != nil && (source.Key == nil || !bytes.Equal(output.Key, source.Key))
	switch {
	case len(t.reply.GetPartitions()) == maxRecords:
		return wire.TooLarge.Errorf("the transforms make more than %d records of this request: send fewer at a time", maxRecords)
	case !placed && !t.numbered:
		output.Partition = t.bundle.Pick(output.Key)
	case !placed && rekeyed && t.bundle.Partitions() > 1:
		return about(source, wire.Invalid.Errorf("a transform changed its key, so a retry could go to another partition: set its partition, or send without a producer ID"))
	default:
		output.Partition = source.Partition
	}
	t.reply.Sources = append(t.reply.Sources, int32(source.Offset))
	return t.add(ctx, output)
}
