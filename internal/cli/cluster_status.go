package cli

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/localcluster"
)

func newClusterStatusCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show the nodes of the current cluster, local or not, and what is unhealthy",
		Long: `Show the nodes of the current cluster, local or not, and say what is unhealthy.
It exits 0 whenever a node answers. A script can look at "problems" in the JSON.`,
		Example: "  leat cluster status -O json",
	}
	out := a.addOutputFlag(cmd)
	cmd.RunE = a.withAdmin(func(ctx context.Context, admin *client.Admin, _ []string) error {
		nodes, err := admin.Nodes(ctx)
		if err != nil {
			return err
		}
		health, err := admin.Health(ctx)
		if ctx.Err() != nil {
			return ctx.Err()
		} else if err != nil {
			health.Problems = []string{fmt.Sprintf("the cluster's health is not known: %v", err)}
		}
		status := newClusterStatus(nodes, health)
		return out.print(status, status.write)
	})
	return cmd
}

type clusterStatus struct {
	Nodes    []nodeRow `json:"nodes" yaml:"nodes"`
	Problems []string  `json:"problems" yaml:"problems"`
	Moving   int       `json:"moving" yaml:"moving"`
}

func newClusterStatus(nodes []client.Node, health client.Health) clusterStatus {
	status := clusterStatus{Problems: append([]string{}, health.Problems...), Moving: health.Moving}
	local := localNodesAmong(nodes)
	var down []int
	status.Nodes = convert(nodes, func(n client.Node) nodeRow {
		ours, isLocal := local[n.ID]
		if isLocal && ours.PID == 0 {
			down = append(down, n.ID)
			if n.Online { // the controllers have yet to notice, or cannot
				n.Online, n.Controller, n.State = false, false, "offline"
			}
		}
		return nodeRow{newNodeSummary(n), n.Release, n.Protocol, n.OldestProtocol, ours.PID, ours.DataDir}
	})
	if len(down) > 0 {
		status.Problems = append(status.Problems, fmt.Sprintf("no process is running for %s; run `leat cluster resume`", nodeNames(down)))
	}
	return status
}

func (s clusterStatus) write(w io.Writer) {
	writeTable(w, s.Nodes)
	if len(s.Problems) == 0 {
		fmt.Fprintln(w, "\nThe cluster is healthy.")
	} else {
		fmt.Fprintf(w, "\nThe cluster has %s:\n", english.Plural(len(s.Problems), "problem", ""))
	}
	for _, problem := range s.Problems {
		fmt.Fprintln(w, "-", problem)
	}
	if s.Moving > 0 {
		fmt.Fprintf(w, "%s being moved.\n", english.Plural(s.Moving, "partition is", "partitions are"))
	}
	if releases := releasesOf(s.Nodes); len(releases) > 1 {
		fmt.Fprintf(w, "The releases are mixed: %s.\n", strings.Join(releases, "; "))
	}
}

// releasesOf returns such words as "v0.1.0 on nodes 1 and 2" for each release.
func releasesOf(nodes []nodeRow) []string {
	running := map[string][]int{}
	for _, n := range nodes {
		if n.Release != "" {
			running[n.Release] = append(running[n.Release], n.ID)
		}
	}
	return convert(slices.Sorted(maps.Keys(running)), func(release string) string { return release + " on " + nodeNames(running[release]) })
}

// localNodesAmong returns by ID those of a cluster's nodes that `leat cluster start` runs.
func localNodesAmong(nodes []client.Node) map[int]localcluster.Status {
	local, _ := localcluster.Inspect() // it only adds detail
	found, running := map[int]localcluster.Status{}, false
	for _, ours := range local {
		if slices.ContainsFunc(nodes, func(n client.Node) bool { return n.ID == ours.ID && n.Address == ours.Addr }) {
			found[ours.ID], running = ours, running || ours.PID != 0
		}
	}
	if !running {
		return nil // it is another cluster, at the addresses of our stopped one
	}
	return found
}

// adviceOnUnreachable is the next step when nothing answers at addresses.
func adviceOnUnreachable(addresses []string) string {
	advice := "start one with `leat cluster start`, or name another with --cluster"
	local, _ := localcluster.Inspect() // without it, the advice is general
	for _, node := range local {
		switch {
		case !slices.Contains(addresses, node.Addr):
		case node.PID == 0:
			advice = "the local cluster is stopped, so run `leat cluster resume`"
		default:
			return "see the local node's log, " + node.Log
		}
	}
	return advice
}

type nodeRow struct {
	nodeSummary    `yaml:",inline"`
	Release        string `json:"release" yaml:"release"`
	Protocol       int    `json:"protocol" yaml:"protocol"`
	OldestProtocol int    `json:"oldest_protocol" yaml:"oldest_protocol"`
	PID            int    `json:"pid,omitempty" yaml:"pid,omitempty"`
	DataDir        string `json:"data_dir,omitempty" yaml:"data_dir,omitempty"`
}

func (n nodeRow) cells() []cell {
	return append(n.nodeSummary.cells(),
		cell{"Release", orDash(n.Release)}, cell{"Protocol", orDash(n.Protocol)}, cell{"PID", orDash(n.PID)}, cell{"Data", orDash(n.DataDir)})
}
