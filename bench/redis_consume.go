package main

import (
	"cmp"
	"context"
	"fmt"
	"sync"

	"github.com/redis/rueidis"
)

const (
	redisPageBytes  = 128 << 10
	redisPagesAhead = 8
)

// Consume keeps several pages on their way, so that the server fetches one while
// the client decodes another.
func (b *redisBroker) Consume(ctx context.Context, each func(value []byte) error) error {
	lengths, err := b.lengths(ctx)
	if err != nil {
		return err
	}
	var fetchers sync.WaitGroup
	defer fetchers.Wait()
	var pages []chan rueidis.RedisResult // on their way, in order
	takeUntil := func(left int) error {
		for ; len(pages) > left; pages = pages[1:] {
			reply := <-pages[0]
			entries, err := reply.ToArray()
			if err = cmp.Or(err, eachRedisValue(entries, each)); err != nil {
				return err
			}
		}
		return nil
	}
	for i, stream := range b.streams {
		for first := int64(1); first <= lengths[i]; first += b.pageSize() {
			request := b.client.B().Xrange().Key(stream).Start(fmt.Sprint("0-", first)).End(fmt.Sprint("0-", first+b.pageSize()-1)).Build()
			page := make(chan rueidis.RedisResult, 1)
			fetchers.Go(func() { page <- b.client.Do(ctx, request) })
			pages = append(pages, page)
			if err := takeUntil(redisPagesAhead - 1); err != nil {
				return err
			}
		}
	}
	return takeUntil(0)
}

func (b *redisBroker) pageSize() int64 { return max(redisPageBytes/int64(b.size), 1) }

// follow reads what is stored, and then blocks for more. It is for one partition.
func (b *redisBroker) follow(ctx context.Context, each func(value []byte) error) error {
	read := 0
	counting := func(value []byte) error { read++; return each(value) }
	err := b.Consume(ctx, counting)
	for err == nil {
		var streams map[string]rueidis.RedisMessage
		streams, err = b.client.Do(ctx, b.client.B().Xread().Count(b.pageSize()).Block(0).Streams().Key(topicName).Id(fmt.Sprint("0-", read)).Build()).AsMap()
		for _, stream := range streams {
			entries, malformed := stream.ToArray()
			err = cmp.Or(malformed, eachRedisValue(entries, counting))
		}
	}
	return err
}

// eachRedisValue walks a reply of the form [[id, [field, value]], …] in place.
// The library's own helpers would copy every entry.
func eachRedisValue(entries []rueidis.RedisMessage, each func(value []byte) error) error {
	for i := range entries {
		message := &entries[i]
		for range 2 {
			pair, err := message.ToArray()
			if err != nil || len(pair) != 2 {
				return fmt.Errorf("XRANGE gave %s where a pair was due", message)
			}
			message = &pair[1]
		}
		value, err := message.AsBytes()
		if err != nil {
			return err
		}
		if err := each(value); err != nil {
			return err
		}
	}
	return nil
}
