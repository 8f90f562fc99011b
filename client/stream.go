package client

import (
	"context"
	"errors"
	"io"

	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"

	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

// A conversation is the two halves of a stream to a leader. Each half runs until
// it fails.
type conversation interface {
	open(context.Context, leatv1.DataClient) (grpc.ClientStream, error)
	send(context.Context, grpc.ClientStream) error
	receive(grpc.ClientStream) error
}

// converse holds a conversation with the node at address, and returns why it ended.
func (c *Client) converse(ctx context.Context, address string, talk conversation) error {
	conn, err := c.conn(address)
	if err != nil {
		return err
	}
	halves, streamCtx := errgroup.WithContext(ctx)
	halves.Go(func() error {
		stream, err := talk.open(streamCtx, leatv1.NewDataClient(conn))
		if err != nil {
			return err
		}
		halves.Go(func() error {
			if err := talk.send(streamCtx, stream); !errors.Is(err, io.EOF) {
				return err
			}
			return nil // the stream broke, and only the receiving half learns why
		})
		return talk.receive(stream)
	})
	if err = halves.Wait(); errors.Is(err, io.EOF) {
		return silencef("the node at %s ended the stream", address)
	}
	return fromCall(ctx, err)
}

// await returns nil once ready can be received from, or why ctx ended first.
func await(ctx context.Context, ready <-chan struct{}) error {
	select {
	case <-ready:
		return nil
	default: // so that ready wins if both are
	}
	select {
	case <-ready:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
