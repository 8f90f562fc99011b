package records

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

	"google.golang.org/grpc"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/auth"
	"github.com/leatstream/leat/internal/batch"
	"github.com/leatstream/leat/internal/wire"
)

// A sendStream has a producer of its own, which takes nothing more once a record has failed.
type sendStream struct {
	*server
	topic    string
	producer *client.Producer
	release  func() // its client
}

func (s *server) sendStream(stream grpc.ServerStream) error {
	ctx, cancel := context.WithCancel(stream.Context())
	// With one at each end of the channel, no more are unanswered than a partition remembers.
	submitted := make(chan *submission, batch.MaxInFlight-2)
	sender := &sendStream{server: s}
	var submitting sync.WaitGroup
	var refusal error
	submitting.Go(func() {
		defer close(submitted)
		ctx, end := s.UntilDraining(ctx) // what has been submitted is still answered
		defer end(nil)
		refusal = sender.submitAll(ctx, stream, submitted)
	})
	defer sender.close(ctx)
	defer submitting.Wait()
	defer cancel()

	for sent := range submitted {
		failure := sent.wait(ctx)
		if failure == nil || sent.allowPartial {
			if err := stream.SendMsg(sent.reply); err != nil {
				return err
			}
		}
		if failure != nil {
			return fmt.Errorf("%w; any later requests on this stream may be stored in part", failure)
		}
	}
	return refusal
}

func (s *sendStream) submitAll(ctx context.Context, stream grpc.ServerStream, submitted chan<- *submission) error {
	for {
		raw := &wire.Raw{Pool: &s.pool}
		if err := interruptibly(ctx, func() error { return stream.RecvMsg(raw) }); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		sent, err := s.submitOne(ctx, raw.Bytes())
		raw.Release()
		if err != nil {
			return nothingStored(err)
		}
		select {
		case submitted <- sent:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// interruptibly sends or receives, but returns once ctx ends. The handler must then return,
// which is all that ends the call.
func interruptibly(ctx context.Context, call func() error) error {
	done := make(chan error, 1)
	go func() { done <- call() }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (s *sendStream) submitOne(ctx context.Context, encoded []byte) (*submission, error) {
	request, err := decodeSendRequest(encoded)
	switch {
	case err != nil:
	case s.producer == nil:
		err = s.open(ctx, request.GetTopic())
	case request.GetTopic() != s.topic:
		err = wire.Invalid.Errorf("this stream writes to topic %q, and not to %q: open a stream for each topic", s.topic, request.GetTopic())
	}
	if err != nil {
		return nil, err
	}
	return s.submit(ctx, s.producer, request)
}

func (s *sendStream) open(ctx context.Context, topic string) error {
	c, release, err := s.clientFor(ctx, auth.Write, topic)
	if err != nil {
		return err
	}
	s.topic, s.release = topic, release
	s.producer, err = c.Producer(ctx, topic)
	return err
}

// close is given a context that has ended, since nobody waits for what is left.
func (s *sendStream) close(ctx context.Context) {
	if s.producer != nil {
		_ = s.producer.Close(ctx)
	}
	if s.release != nil {
		s.release()
	}
}
