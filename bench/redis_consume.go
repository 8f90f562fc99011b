package main

import (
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
	stored, err := b.Stored(ctx)
	if err != nil {
		return err
	}
	var fetchers sync.WaitGroup
	defer fetchers.Wait()
	var pages []chan rueidis.RedisResult // on their way, in order
	pageSize := max(redisPageBytes/int64(b.size), 1)
	for first := int64(1); first <= stored || len(pages) > 0; pages = pages[1:] {
		for ; first <= stored && len(pages) < redisPagesAhead; first += pageSize {
			request := b.client.B().Xrange().Key(topicName).Start(fmt.Sprint("0-", first)).End(fmt.Sprint("0-", first+pageSize-1)).Build()
			page := make(chan rueidis.RedisResult, 1)
			fetchers.Go(func() { page <- b.client.Do(ctx, request) })
			pages = append(pages, page)
		}
		if err := eachRedisValue(<-pages[0], each); err != nil {
			return err
		}
	}
	return nil
}

// eachRedisValue walks a reply of the form [[id, [field, value]], …] in place.
// The library's own helpers would copy every entry.
func eachRedisValue(page rueidis.RedisResult, each func(value []byte) error) error {
	entries, err := page.ToArray()
	if err != nil {
		return err
	}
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
