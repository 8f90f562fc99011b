package cli

import (
	"context"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/chains"
)

// A feed is a chains.Feed whose errors name their place in the input.
type feed struct {
	chains.Feed
	notices *chainNotices
}

func newFeed(runner *chains.Runner, notices *chainNotices, emit func(*client.Record) error) *feed {
	return &feed{chains.Feed{Runner: runner, Emit: emit}, notices}
}

func (f *feed) add(ctx context.Context, record client.Record, line int) error {
	return f.notices.blame(f.Add(ctx, record, line))
}

func (f *feed) drain(ctx context.Context) error { return f.notices.blame(f.Drain(ctx)) }
