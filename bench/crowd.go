package main

import (
	"context"
	"fmt"

	"golang.org/x/sync/errgroup"

	"github.com/leatstream/leat/client"
)

// crowd has many clients move the largest records that a topic takes by default.
func (l *lab) crowd() scenario {
	const many, few = 20, 5
	baseline := fmt.Sprint(few, " clients")
	return scenario{
		rows: []row{
			{name: fmt.Sprintf("memory/%d-producers", many), unit: megabytes, baseline: baseline},
			{name: fmt.Sprintf("memory/%d-consumers", many), unit: megabytes, baseline: baseline},
		},
		trials: []trial{{leatColumn, l.writeAndReadInCrowd(many)}, {baselineColumn, l.writeAndReadInCrowd(few)}},
		once:   true,
	}
}

func (l *lab) writeAndReadInCrowd(clients int) trialFunc {
	return func(ctx context.Context, dir string) ([]float64, error) {
		record := client.Record{Value: make([]byte, min(32<<20, l.runBytes/128))}
		node, err := l.startLeat(ctx, dir, bulk)
		if err != nil {
			return nil, err
		}
		writingMB, err := node.peakWith(ctx, clients, func(ctx context.Context, c *client.Client) error {
			p, err := c.Producer(ctx, topicName)
			for i := 0; i < 2 && err == nil; i++ {
				err = p.Send(ctx, record)
			}
			if err != nil {
				return err
			}
			return p.Close(ctx)
		})
		if err != nil {
			return nil, err
		}
		if node, err = l.startLeatNode(ctx, dir, access{}); err != nil {
			return nil, err
		}
		readingMB, err := node.peakWith(ctx, clients, func(ctx context.Context, c *client.Client) error {
			consumer, err := c.Consumer(ctx, topicName, client.FromBeginning(), client.StopAfter(2))
			if err != nil {
				return err
			}
			for _, err := range consumer.Records(ctx) {
				if err != nil {
					return err
				}
			}
			return nil
		})
		return []float64{writingMB, readingMB}, err
	}
}

// peakWith has so many clients work at once. It closes the node, and returns its peak memory.
func (n *leatNode) peakWith(ctx context.Context, clients int, work func(context.Context, *client.Client) error) (float64, error) {
	defer n.close()
	crowd, ctx := errgroup.WithContext(ctx)
	for range clients {
		crowd.Go(func() error {
			c, err := client.Connect(ctx, client.Addresses(n.address))
			if err != nil {
				return err
			}
			defer c.Close()
			return work(ctx, c)
		})
	}
	if err := crowd.Wait(); err != nil {
		return 0, err
	}
	return n.servers[0].residentMB(residentPeak)
}
