// Firstrecord starts a test cluster, creates a topic, and produces and consumes
// one record. It prints the seconds that this took and the bytes of disk used.
package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"path/filepath"
	"syscall"
	"time"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/leattest"
)

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	start := time.Now()
	cluster, err := leattest.New(ctx)
	if err != nil {
		return err
	}
	defer cluster.Close()
	if err := passOneRecord(ctx, cluster.Client()); err != nil {
		return err
	}
	elapsed := time.Since(start)

	bytes, err := diskUse(cluster.DataDir())
	fmt.Println(elapsed.Seconds(), bytes)
	return err
}

// passOneRecord does as a user's test would.
func passOneRecord(ctx context.Context, c *client.Client) error {
	const topic, value = "greetings", "hello"
	if err := c.Admin().CreateTopic(ctx, topic); err != nil {
		return err
	}
	producer, err := c.Producer(ctx, topic)
	if err != nil {
		return err
	}
	if err := errors.Join(producer.Send(ctx, client.Record{Value: []byte(value)}), producer.Close(ctx)); err != nil {
		return err
	}
	consumer, err := c.Consumer(ctx, topic, client.FromBeginning())
	if err != nil {
		return err
	}
	defer consumer.Close()
	for record, err := range consumer.Records(ctx) {
		if err == nil && string(record.Value) != value {
			err = fmt.Errorf("consumed %q, not %q", record.Value, value)
		}
		return err
	}
	return errors.New("nothing was consumed")
}

// diskUse counts allocated blocks, as du does.
func diskUse(dir string) (bytes int64, err error) {
	err = filepath.Walk(dir, func(_ string, info fs.FileInfo, err error) error {
		if err == nil {
			bytes += info.Sys().(*syscall.Stat_t).Blocks * 512
		}
		return err
	})
	return bytes, err
}
