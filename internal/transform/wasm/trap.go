//go:build cgo

package wasm

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/bytecodealliance/wasmtime-go/v48"
	"github.com/dustin/go-humanize"

	"github.com/leatstream/leat/internal/transform"
)

// interruptCause is how wasmtime names the trap at a deadline.
const interruptCause = "interrupt"

// A guest that is refused memory dies of the same trap as one that panics. These
// are the signs of each in its stack trace or its log.
var (
	signsOfNoMemory = regexp.MustCompile(`alloc_error|rust_oom|raw_vec.*handle_error|out of memory|memory allocation of`)
	signsOfPanic    = regexp.MustCompile(`rust_panic|panicking|panic: `)
)

// explain puts the failure of a call, which was allowed this long, into plain words.
func (i *instance) explain(failure error, allowed time.Duration) error {
	log := i.state.log.excerpt()
	err := i.diagnose(failure, log, allowed)
	if log != "" {
		return fmt.Errorf("%w; its log says: %s", err, log)
	}
	return err
}

func (i *instance) diagnose(failure error, log string, allowed time.Duration) error {
	trace := failure.Error()
	cause := rootCause(trace)
	switch {
	case cause == interruptCause:
		return fmt.Errorf("it ran past the time limit of %v", allowed)
	case signsOfNoMemory.MatchString(trace + log):
		return i.outOfMemory()
	case signsOfPanic.MatchString(trace+log) && !slices.Contains(i.module.imports, fdWriteImport):
		return errors.New("it panicked, and cannot print why; build it for wasm32-wasip1 to see the message")
	case signsOfPanic.MatchString(trace + log):
		return errors.New("it panicked")
	}
	if notTrap, ok := errors.AsType[*wasmtime.Error](failure); ok {
		if status, exited := notTrap.ExitStatus(); exited {
			return fmt.Errorf("it exited with status %d", status)
		}
		return fmt.Errorf("it was stopped (%s)", cause)
	}
	if i.squeezed() || i.guestBytes() > i.memoryLimit/2 {
		return fmt.Errorf("it trapped (%s), perhaps because %w", cause, i.outOfMemory())
	}
	return fmt.Errorf("it trapped (%s)", cause)
}

// squeezed reports whether other instances left this one less than its own limit.
func (i *instance) squeezed() bool { return i.memoryLimit < i.module.host.limits.MemoryBytes }

func (i *instance) outOfMemory() error {
	if i.squeezed() {
		return transform.ErrExhausted
	}
	err := fmt.Errorf("it reached the memory limit of %s", humanize.IBytes(uint64(i.memoryLimit)))
	if i.module.leaks {
		return fmt.Errorf("%w, and leat cannot free the outputs of its allocator; "+
			"build it with Rust's default one, or create it with --stateless if it keeps no state", err)
	}
	return err
}

// causeNumber matches what wasmtime puts before the last of a list of causes.
var causeNumber = regexp.MustCompile(`^\s*(\d+: )?(wasm trap: )?`)

// rootCause returns the last line of one of wasmtime's errors, without its context
// or stack trace.
func rootCause(message string) string {
	message = strings.TrimSpace(message)
	return oneLine(causeNumber.ReplaceAllString(message[strings.LastIndexByte(message, '\n')+1:], ""))
}
