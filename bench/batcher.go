package main

import "context"

// requestBytes is how much of values a request takes.
const requestBytes = 512 << 10

// A requester builds and sends one request at a time.
type requester interface {
	add(value []byte)
	// send empties the request. It need not wait for the answer.
	send(ctx context.Context) error
	// await returns once every request is answered.
	await() error
	Close()
}

// A batcher is a load.Producer for a client that leaves batching to its user.
type batcher struct {
	requester
	bytes int
}

func (b *batcher) Send(ctx context.Context, _, value []byte) error {
	b.add(value)
	if b.bytes += len(value); b.bytes < requestBytes {
		return nil
	}
	b.bytes = 0
	return b.send(ctx)
}

func (b *batcher) Flush(ctx context.Context) error {
	if b.bytes > 0 {
		b.bytes = 0
		if err := b.send(ctx); err != nil {
			return err
		}
	}
	return b.await()
}
