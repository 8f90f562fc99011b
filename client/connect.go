package client

import (
	"context"
	"strings"
	"sync"
	"time"

	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

const connectTimeout = 2500 * time.Millisecond

// A greeting is what came of asking one address for the cluster's nodes.
type greeting struct {
	address string
	nodes   []*leatv1.NodeStatus
	err     error
}

// findNode asks all the seeds at once, and settles on the first to answer.
func (c *Client) findNode(ctx context.Context) error {
	var asking sync.WaitGroup
	defer asking.Wait()
	ctx, cancel := withLimit(ctx, connectTimeout, c.unreachable())
	defer cancel()
	greetings := make(chan greeting, len(c.nodes.seeds))
	for _, address := range c.nodes.seeds {
		asking.Go(func() {
			response, err := c.listNodes(ctx, address)
			greetings <- greeting{address, response.GetNodes(), err}
		})
	}

	best := greeting{err: c.unreachable()}
	for range c.nodes.seeds {
		if g := <-greetings; !isSilence(g.err) {
			if best = g; g.err == nil {
				break
			}
		}
	}
	// A node that says it cannot serve just now has answered, and calls will wait for it.
	if best.err != nil && !isExcuse(best.err) {
		return best.err
	}
	c.nodes.learn(best.address, 0, convert(best.nodes, func(status *leatv1.NodeStatus) string { return status.GetNode().GetAddress() }))
	return nil
}

func (c *Client) unreachable() error {
	return silencef("no leat cluster answers at %s", strings.Join(c.nodes.seeds, ", "))
}

func (c *Client) listNodes(ctx context.Context, address string) (*leatv1.ListNodesResponse, error) {
	conn, err := c.conn(address)
	if err != nil {
		return nil, err
	}
	response, err := leatv1.NewAdminClient(conn).ListNodes(ctx, &leatv1.ListNodesRequest{})
	return response, fromCall(ctx, err)
}
