package wire_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/leatstream/leat/internal/wire"
)

// overdue is a context whose deadline has passed, though its timer has yet to run.
type overdue struct{ context.Context }

func (overdue) Deadline() (time.Time, bool) { return time.Now().Add(-time.Millisecond), true }

func TestAMissedDeadlineIsReportedOnceTheContextHasEnded(t *testing.T) {
	missed, cause := status.Error(codes.DeadlineExceeded, ""), errors.New("out of patience")
	ctx, cancel := context.WithTimeoutCause(t.Context(), 50*time.Millisecond, cause)
	defer cancel()
	if err := wire.FromStatus(overdue{ctx}, missed); !errors.Is(err, cause) {
		t.Errorf("got %v, want the context's cause", err)
	}
	if err := wire.FromStatus(t.Context(), missed); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v for a deadline that was not the caller's", err)
	}
}
