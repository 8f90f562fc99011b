package transform

import (
	"fmt"

	"github.com/leatstream/leat/internal/batch"
)

// StepError is a step's failure on one of the chain's inputs.
type StepError struct {
	Step   string // the Name of the Stage
	Offset int64
	Reason string
}

func (e *StepError) Error() string {
	return fmt.Sprintf("smartmodule %q failed at offset %d: %s", e.Step, e.Offset, e.Reason)
}

// Rejection is the error that a module's own code returned for a record. Unlike a
// trap or a limit, it leaves the Step usable.
type Rejection struct{ Reason string }

func (r *Rejection) Error() string { return r.Reason }

// Interruption ends a chain with a Cause that is no fault of the record or the module.
type Interruption struct{ Cause error }

func (i *Interruption) Error() string { return i.Cause.Error() }

// ErrOutputLimit means that one input became more than a chain may return at once.
var ErrOutputLimit = fmt.Errorf("the results of one record exceed the output limit of %d MiB", batch.MaxSize>>20)
