package sc

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/leatstream/leat/internal/auth"
	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/sc/link"
)

// leaderPatience is how long a call with a fallback waits for a leader that may hang.
const leaderPatience = time.Second

// A fallback answers a call from what the node last knew, when no leader does.
type fallback struct {
	patience time.Duration
	answer   func(context.Context) (any, error)
}

func (g *Gateway) fallbackFor(request any) *fallback {
	switch req := request.(type) {
	case *leatv1.ListNodesRequest:
		return &fallback{leaderPatience, g.lastNodes}
	case *leatv1.CheckHealthRequest:
		return &fallback{leaderPatience, g.lastHealth}
	case *leatv1.DescribeTopicRequest:
		if req.GetAfterRevision() > 0 {
			asked := time.Now()
			return &fallback{pollTime + handOverTime, func(ctx context.Context) (any, error) { return g.lastRoutes(ctx, req, asked) }}
		}
	}
	return nil
}

func (g *Gateway) routeOr(ctx context.Context, call call, fallback *fallback) (any, error) {
	patience := fallback.patience
	if deadline, ok := ctx.Deadline(); ok {
		patience = min(patience, time.Until(deadline)*2/3)
	}
	attempt, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	reply, err := g.route(attempt, call)
	if wire.Passing(err) || errors.Is(err, context.DeadlineExceeded) {
		return fallback.answer(ctx)
	}
	return reply, err
}

func (g *Gateway) lastNodes(ctx context.Context) (any, error) {
	if err := auth.Authorize(ctx, auth.Inspect, ""); err != nil {
		return nil, err
	}
	resp := &leatv1.ListNodesResponse{NoQuorum: true, Nodes: g.link.Survey().LastKnown.GetNodes(), ClusterId: g.link.ClusterID()}
	if c := g.controller.Load(); c != nil {
		if own := c.statuses(c.store.View()); len(own) > 0 {
			resp.Nodes = own
		}
	}
	return resp, nil
}

func (g *Gateway) lastHealth(ctx context.Context) (any, error) {
	if err := auth.Authorize(ctx, auth.Inspect, ""); err != nil {
		return nil, err
	}
	if g.link.Survey().ClusterID == "" {
		return &leatv1.CheckHealthResponse{Problems: []string{noClusterProblem}}, nil
	}
	health := new(leatv1.CheckHealthResponse)
	if c := g.controller.Load(); c != nil {
		health = c.healthFor(ctx, c.store.View())
	}
	health.Problems = slices.Insert(health.Problems, 0, noQuorumProblem)
	return health, nil
}

func (g *Gateway) lastRoutes(ctx context.Context, req *leatv1.DescribeTopicRequest, asked time.Time) (any, error) {
	if err := authorizeDescription(ctx, req); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithDeadline(ctx, asked.Add(pollTime))
	defer cancel()
	if c := g.controller.Load(); c != nil {
		if resp := c.poll(ctx, req); resp != nil {
			return resp, nil
		}
	} else if g.link.Survey().Leader != nil {
		return &leatv1.DescribeTopicResponse{Unchanged: true}, nil
	}
	// With no copy of the topic, the client does better to ask another node.
	return nil, link.ErrNoQuorum
}
