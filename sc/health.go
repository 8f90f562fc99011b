package sc

import (
	"context"
	"fmt"
	"slices"

	"github.com/leatstream/leat/internal/auth"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/sc/policy"
	"github.com/leatstream/leat/sc/store"
)

const noQuorumProblem = "the controllers have no quorum, so nothing can be changed and no partition can fail over: " +
	"start more than half of them"

const noClusterProblem = "the node that answered is in no cluster yet: all of its --peers must be running to found one, " +
	"or the node that it is to --join; its log says what it waits for"

// healthFor returns the health of the nodes, and of the topics that the caller may see.
func (c *Controller) healthFor(ctx context.Context, view store.View) *leatv1.CheckHealthResponse {
	seesAll := auth.Authorize(ctx, auth.Monitor, "") == nil
	health := policy.Health(view, func(topic string) bool { return seesAll || auth.Authorize(ctx, auth.Describe, topic) == nil })
	health.Problems = append(health.Problems, c.cfg.Beacon.Refusals()...)
	return health
}

// raftProblems says what puts at risk a quorum that holds for now.
func raftProblems(statuses []*leatv1.NodeStatus, voters int) (problems []string) {
	online := 0
	for _, status := range statuses {
		switch node := status.GetNode(); {
		case !status.GetOnline():
		case status.GetVoter():
			online++
		case slices.Contains(node.GetRoles(), leatv1.Role_ROLE_SC):
			problems = append(problems, fmt.Sprintf("the controller on node %d has no vote yet", node.GetId()))
		}
	}
	if quorum := voters/2 + 1; online < voters && online <= quorum {
		problems = slices.Insert(problems, 0,
			fmt.Sprintf("only %d of %d controllers are online, so one more failure would stop all changes and failover", online, voters))
	}
	return problems
}
