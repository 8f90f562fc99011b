package cli

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/leatstream/leat/client"
)

func newNodeCommand(a *app) *cobra.Command {
	return group("node", "List, drain, remove and replace nodes",
		newNodeListCommand(a),
		newNodeDrainCommand(a),
		newNodeRemoveCommand(a),
		newNodeReplaceCommand(a),
	)
}

func newNodeListCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List the nodes, and how much each holds and leads", Example: "  leat node list -O json"}
	out := a.addOutputFlag(cmd)
	cmd.RunE = a.withAdmin(func(ctx context.Context, admin *client.Admin, _ []string) error {
		nodes, err := admin.Nodes(ctx)
		if err != nil {
			return err
		}
		rows := convert(nodes, newNodeDetail)
		if !hasQuorum(nodes) {
			for i := range rows {
				rows[i].Replicas, rows[i].Leaders = nil, nil // the node that answered may not know
			}
			defer a.say("no controller leads, so this may be out of date; see `leat cluster status`")
		}
		return printList(out, rows, "No nodes found")
	})
	return cmd
}

func hasQuorum(nodes []client.Node) bool {
	return slices.ContainsFunc(nodes, func(n client.Node) bool { return n.Controller })
}

func findNode(nodes []client.Node, id int) (client.Node, error) {
	i := slices.IndexFunc(nodes, func(n client.Node) bool { return n.ID == id })
	if i < 0 {
		return client.Node{}, fmt.Errorf("there is no node %d; see `leat node list`", id)
	}
	return nodes[i], nil
}

func parseNodeID(text string) (int, error) {
	id, err := parseCount(text)
	if err != nil {
		return 0, fmt.Errorf("%q is not a node's ID, such as 2; see `leat node list`", text)
	}
	return id, nil
}

// nodeNames returns "node 1" or "nodes 1, 2 and 3".
func nodeNames(ids []int) string {
	return english.PluralWord(len(ids), "node", "") + " " + english.WordSeries(convert(ids, strconv.Itoa), "and")
}

// A nodeSummary is what both `node list` and `cluster status` say of a node.
type nodeSummary struct {
	ID         int      `json:"id" yaml:"id"`
	Addr       string   `json:"addr" yaml:"addr"`
	HTTP       string   `json:"http" yaml:"http"`
	Roles      []string `json:"roles" yaml:"roles,flow"`
	Online     bool     `json:"online" yaml:"online"`
	Controller bool     `json:"controller" yaml:"controller"`

	status string
}

func newNodeSummary(n client.Node) nodeSummary {
	status := n.State
	if n.Draining {
		status += ", draining"
	}
	return nodeSummary{n.ID, n.Address, n.HTTPAddress, n.Roles, n.Online, n.Controller, status}
}

func (n nodeSummary) cells() []cell {
	return []cell{
		{"ID", n.ID},
		{"Address", n.Addr},
		{"HTTP", n.HTTP},
		{"Roles", commaList(n.Roles)},
		{"Status", n.status},
		{"Controller", n.Controller},
	}
}

type nodeDetail struct {
	nodeSummary `yaml:",inline"`
	Voter       bool   `json:"voter" yaml:"voter"`
	State       string `json:"state" yaml:"state"`
	Draining    bool   `json:"draining" yaml:"draining"`
	Replicas    *int   `json:"replicas" yaml:"replicas"`
	Leaders     *int   `json:"leaders" yaml:"leaders"`
}

func newNodeDetail(n client.Node) nodeDetail {
	return nodeDetail{newNodeSummary(n), n.Voter, n.State, n.Draining, &n.Replicas, &n.Leaders}
}

func (n nodeDetail) cells() []cell {
	return append(n.nodeSummary.cells(), cell{"Voter", n.Voter}, cell{"Replicas", valueOrDash(n.Replicas)}, cell{"Leaders", valueOrDash(n.Leaders)})
}
