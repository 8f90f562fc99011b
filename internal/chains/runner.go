package chains

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/avro/schemas"
	"github.com/leatstream/leat/internal/batch"
	"github.com/leatstream/leat/internal/transform"
	"github.com/leatstream/leat/internal/transform/builtin"
	"github.com/leatstream/leat/internal/transform/catalog"
	"github.com/leatstream/leat/internal/transform/catalog/remote"
	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

// Options say how a Runner works. Only Engine is required.
type Options struct {
	Engine transform.Engine
	// Meters count the modules' work.
	Meters *catalog.Meters
	// Cores bounds the steps that run at once, and so the memory of built-ins.
	Cores *transform.Cores
	// Client finds stored modules and schemas, and writes dead letters.
	Client *client.Client
	// Registries are those outside the cluster that steps may name.
	Registries *schemas.Outside
	// Persist has a record wait however long its schema's registry is down. Otherwise Run
	// soon fails with client.ErrUnavailable.
	Persist bool
	// Topic is where the outputs are going.
	Topic string
	// Past is what steps look back on. With a Client and a Topic, the default is TopicPast.
	Past    Past
	OnError OnError
	// Skipped is told of each record that OnError goes past. It must not keep the record.
	Skipped func(*client.RecordError)
	// Log is told what the modules print. It must be safe for concurrent use.
	Log func(module, line string)
}

// A Runner puts one stream of records through a chain in this process. It is not
// safe for concurrent use.
type Runner struct {
	options Options
	lanes   *transform.Lanes
	letters *client.Producer // nil without a dead-letter topic
	inputs  []batch.Record
}

// Open starts the modules, so that a bad name, parameter or dead-letter topic fails
// before any record is read. Close the runner when done.
func Open(ctx context.Context, steps []client.Step, options Options) (*Runner, error) {
	stages, err := options.stages(ctx, steps)
	if err != nil {
		return nil, err
	}
	r := &Runner{options: options, lanes: transform.NewLanes(stages, options.Cores)}
	if _, err := r.lanes.Start(ctx); err != nil {
		r.lanes.Close()
		return nil, cmp.Or(context.Cause(ctx), wire.TransformFailed.Errorf("%v", err))
	}
	if err := r.openDeadLetters(ctx); err != nil {
		r.lanes.Close()
		return nil, err
	}
	return r, nil
}

func (o Options) stages(ctx context.Context, steps []client.Step) ([]transform.Stage, error) {
	var wanted []*leatv1.Step
	for _, step := range steps {
		wanted = append(wanted, step.Proto())
	}
	modules := remote.Catalog(o.Client, o.Engine)
	modules.Meters, modules.Schemas.Outside, modules.Schemas.Persist = o.Meters, o.Registries, o.Persist
	stages, _, err := modules.Resolve(ctx, wanted)
	if err != nil {
		return nil, err
	}
	if o.Past == nil && o.Client != nil && o.Topic != "" {
		o.Past = TopicPast(o.Client, o.Topic)
	}
	for i, step := range steps {
		stages[i].Accumulator = step.Initial
		stages[i].Log = func(line string) {
			if o.Log != nil {
				o.Log(step.Module, line)
			}
		}
		if o.Past != nil && step.Lookback != (client.Lookback{}) {
			stages[i].Past = inRuns(o.Past(ctx, step.Lookback))
		}
	}
	return stages, nil
}

// NamesRegistry reports whether a step is a built-in that uses a registry outside the cluster.
func NamesRegistry(step client.Step) bool {
	b, _ := builtin.Find(step.Module)
	return b.Bind != nil && step.Params[builtin.RegistryParam] != ""
}

func (r *Runner) openDeadLetters(ctx context.Context) (err error) {
	switch o := r.options; {
	case o.OnError.DeadLetter == "":
	case o.Client == nil:
		err = wire.Invalid.Errorf("dead letters need a cluster to write them to")
	default:
		r.letters, err = o.Client.DeadLetterProducer(ctx, o.Topic, o.OnError.DeadLetter)
	}
	return err
}

func (r *Runner) recordError(e *transform.StepError, record client.Record) *client.RecordError {
	return &client.RecordError{Module: e.Step, Topic: r.options.Topic, Partition: client.NoPartition, Offset: e.Offset, Reason: e.Reason, Record: record}
}

// refused follows the policy.
func (r *Runner) refused(ctx context.Context, failure *client.RecordError) error {
	if r.options.OnError.fails() {
		return failure
	}
	if r.letters != nil {
		switch err := r.letters.Send(ctx, failure.DeadLetter()); {
		case err == nil:
		case errors.As(err, new(*client.DeliveryError)) || ctx.Err() != nil:
			return r.lostLetters(err)
		default: // this one letter is refused
			failure.Reason += fmt.Sprintf("; its dead letter could not be written to topic %q: %v", r.options.OnError.DeadLetter, err)
			return failure
		}
	}
	if r.options.Skipped != nil {
		r.options.Skipped(failure)
	}
	return nil
}

// Flush waits until the dead letters so far are acknowledged. Until then, the
// caller must not count its input as finished.
func (r *Runner) Flush(ctx context.Context) error {
	if r.letters == nil {
		return nil
	}
	return r.lostLetters(r.letters.Flush(ctx))
}

// Close flushes, gives up on what is left when ctx ends, and frees the modules.
func (r *Runner) Close(ctx context.Context) error {
	r.lanes.Close()
	if r.letters == nil {
		return nil
	}
	return r.lostLetters(r.letters.Close(ctx))
}

func (r *Runner) lostLetters(cause error) error {
	if cause == nil {
		return nil
	}
	return fmt.Errorf("dead letters could not be written to topic %q: %w", r.options.OnError.DeadLetter, cause)
}
