package connector_test

import (
	"context"
	"sync"
	"testing"

	"github.com/leatstream/leat/internal/connector"
	"github.com/leatstream/leat/leattest"
)

// A slowError does something when it is worded.
type slowError func()

func (e slowError) Error() string { e(); return "refused" }

func TestAStopJustAfterAPassingFailureIsClean(t *testing.T) {
	t.Parallel()
	wording := make(chan struct{})
	run := start(t, leattest.Start(t), sinkFunc(func(ctx context.Context, _ *connector.Env, in connector.Inlet) error {
		return slowError(sync.OnceFunc(func() {
			close(wording)
			for err := error(nil); err == nil; { // until the stop
				_, err = in.Next(context.WithoutCancel(ctx))
			}
		}))
	}), "")
	<-wording
	if err := run.Stop(); err != nil {
		t.Fatal(err)
	}
}
