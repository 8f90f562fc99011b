package connector

import (
	"cmp"
	"context"
	"errors"
	"io"
)

// A sink runs a Sink.
type sink struct {
	*Runner
	// feed outlasts the Sink's own failures, unless that holds too much unconfirmed.
	feed *feed
}

func (s *sink) attempt(ctx context.Context) (err error) {
	if s.feed == nil {
		if err := s.awaitCluster(func() error { s.feed, err = s.openFeed(ctx); return err }); err != nil {
			return err
		}
	}
	life, end := withGrace(ctx)
	defer end(nil)
	in := &inlet{feed: s.feed, stop: ctx}
	err = s.config.Settings.(Sink).Write(life, s.env, in)
	if err = cmp.Or(in.failure, err); err == nil && ctx.Err() == nil {
		err = errors.New("the sink ended before its records did")
	}
	if in.failure != nil || !s.feed.ledger.rewind() {
		s.Runner.close(s)
	}
	return err
}

func (s *sink) close() error {
	f := s.feed
	if f == nil {
		return nil
	}
	s.feed = nil
	f.cancel(io.EOF)
	for range f.chunks { // this lets fetch end
	}
	f.helpers.Wait()
	ctx, cancel := context.WithTimeout(context.Background(), stopGrace)
	defer cancel()
	return cmp.Or(f.commit(ctx), f.closeLetters(ctx), f.consumer.Close())
}
