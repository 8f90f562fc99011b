package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/leatstream/leat/client"
)

const (
	exitDone   = 0
	exitFailed = 1
	exitUsage  = 2
)

// A usageError is a mistake in the command line.
type usageError struct{ error }

func usageErrorf(format string, args ...any) error {
	return usageError{fmt.Errorf(format, args...)}
}

// A runError comes from a command's own work. Any other error is from cobra,
// and so is about usage.
type runError struct{ error }

func (e runError) Unwrap() error { return e.error }

// An advisedError ends with the next step to take.
type advisedError struct {
	error
	advice string
}

func advise(err error, advice string) error { return advisedError{err, advice} }

func (e advisedError) Error() string { return e.error.Error() + "; " + e.advice }
func (e advisedError) Unwrap() error { return e.error }

// report prints an error, if there is one, and returns the exit status.
func (a *app) report(err error) int {
	if err == nil {
		return exitDone
	}
	a.complain(err)
	if errors.As(err, new(runError)) && !errors.As(err, new(usageError)) {
		return exitFailed
	}
	return exitUsage
}

// complain prints an error as one line. It may quote a record or a SmartModule,
// so it is escaped.
func (a *app) complain(err error) {
	message := withUsualAdvice(a.withTLSAdvice(a.withSuggestion(err))).Error()
	if errors.Is(err, context.Canceled) {
		message = strings.ReplaceAll(message, context.Canceled.Error(), "interrupted")
	}
	a.say("leat: %s", escapedLine(message))
}

// withUsualAdvice adds the next step to the client's errors, which know nothing of commands.
func withUsualAdvice(err error) error {
	switch {
	case errors.As(err, new(advisedError)), strings.HasSuffix(err.Error(), "?"): // a suggestion is advice enough
		return err
	case errors.Is(err, client.ErrTopicNotFound):
		return advise(err, "see `leat topic list`, or make it with `leat topic create`")
	case errors.Is(err, client.ErrTopicExists):
		return advise(err, "pass --if-not-exists to accept that")
	case errors.Is(err, client.ErrConsumerNotFound):
		return advise(err, "see `leat consumer list`")
	case errors.Is(err, client.ErrModuleNotFound):
		return advise(err, "see `leat sm list`")
	case errors.Is(err, client.ErrModuleExists):
		return advise(err, "pass --replace to replace it")
	case errors.Is(err, client.ErrOffsetOutOfRange):
		return advise(err, "see `leat partition list`")
	case errors.Is(err, client.ErrUnavailable):
		return advise(err, "see `leat cluster status`")
	}
	return err
}

// cannotRead words a failure to open or read a file without naming system calls.
func cannotRead(err error) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("cannot read %s: %w", failure.Path, failure.Err)
	}
	return err
}
