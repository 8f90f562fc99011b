package client

import (
	"context"
	"errors"
	"iter"
	"strings"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"

	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

const (
	connectTimeout = 2500 * time.Millisecond
	// secondOpinionTimeout is how long other nodes have to contradict one that sees no quorum.
	secondOpinionTimeout = time.Second
)

// A greeting is what came of asking one address for the cluster's nodes.
type greeting struct {
	address  string
	response *leatv1.ListNodesResponse
	err      error
}

// greet asks all the addresses at once, and yields what comes of each as it comes.
func (c *Client) greet(ctx context.Context, addresses []string, limit time.Duration) iter.Seq[greeting] {
	return func(yield func(greeting) bool) {
		var asking sync.WaitGroup
		defer asking.Wait()
		ctx, cancel := withLimit(ctx, limit, c.unreachable())
		defer cancel()
		greetings := make(chan greeting, len(addresses))
		for _, address := range addresses {
			asking.Go(func() {
				response, err := c.listNodes(ctx, address)
				greetings <- greeting{address, response, c.explainSilence(ctx, address, err)}
			})
		}
		for range addresses {
			if !yield(<-greetings) {
				return
			}
		}
	}
}

// findNode settles on the first seed to answer, unless its cluster is too small to
// be the one that the seeds are meant for. Then it takes the largest.
func (c *Client) findNode(ctx context.Context) error {
	best := greeting{err: c.unreachable()}
	for g := range c.greet(ctx, c.nodes.seeds, connectTimeout) {
		size := len(g.response.GetNodes())
		if errors.Is(g.err, ErrTLS) && !isSilence(best.err) {
			continue // any answer says more
		}
		if !isSilence(g.err) && (best.err != nil || size > len(best.response.GetNodes())) {
			best = g
		}
		if 2*size > len(c.nodes.seeds) {
			break
		}
	}
	// A node that says it cannot serve just now has answered, and calls will wait for it.
	if best.err != nil && !isExcuse(best.err) {
		return best.err
	}
	c.cluster = best.response.GetClusterId()
	c.nodes.learn(best.address, 0, convert(best.response.GetNodes(), func(status *leatv1.NodeStatus) string { return status.GetNode().GetAddress() }))
	return nil
}

// nameCluster keeps a call from reaching a cluster that has taken over an address.
func (c *Client) nameCluster(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
	if c.cluster != "" {
		ctx = metadata.AppendToOutgoingContext(ctx, wire.ClusterKey, c.cluster)
	}
	return invoke(ctx, method, request, reply, conn, options...)
}

// findQuorum lists the nodes as one that is in touch with the controllers knows
// them, if there is such a one, and has later calls go there.
func (c *Client) findQuorum(ctx context.Context) (*leatv1.ListNodesResponse, error) {
	response, err := query(ctx, c, leatv1.AdminClient.ListNodes, &leatv1.ListNodesRequest{})
	if response.GetNoQuorum() { // it may be only that node which is cut off
		for g := range c.greet(ctx, c.nodes.after(""), secondOpinionTimeout) {
			if g.err == nil && !g.response.GetNoQuorum() {
				c.nodes.prefer(g.address)
				return g.response, nil
			}
		}
	}
	return response, err
}

func (c *Client) listNodes(ctx context.Context, address string) (*leatv1.ListNodesResponse, error) {
	conn, err := c.conn(address)
	if err != nil {
		return nil, err
	}
	response, err := leatv1.NewAdminClient(conn).ListNodes(ctx, &leatv1.ListNodesRequest{})
	return response, fromCall(ctx, err)
}

func (c *Client) unreachable() error {
	return silencef("no leat cluster answers at %s", strings.Join(c.nodes.seeds, ", "))
}
