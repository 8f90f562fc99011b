package cli

import (
	"context"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/localcluster"
)

func newClusterStatusCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "status",
		Short:   "List the nodes of the current cluster, local or not",
		Example: "  leat cluster status -O json",
	}
	out := a.addOutputFlag(cmd)
	cmd.RunE = a.withAdmin(func(ctx context.Context, admin *client.Admin, _ []string) error {
		nodes, err := admin.Nodes(ctx)
		if err != nil {
			return err
		}
		local, _ := localcluster.Inspect() // it only adds detail
		rows := convert(nodes, func(node client.Node) nodeRow { return newNodeRow(node, local) })
		return out.print(map[string]any{"nodes": rows}, func(w io.Writer) { writeTable(w, rows) })
	})
	return cmd
}

// adviceOnUnreachable is the next step when nothing answers at addresses.
func adviceOnUnreachable(addresses []string) string {
	local, _ := localcluster.Inspect() // without it, the advice is general
	for _, node := range local {
		switch {
		case !slices.Contains(addresses, node.Addr):
		case node.PID == 0:
			return "the local cluster is stopped, so run `leat cluster resume`"
		default:
			return "see the local node's log, " + node.Log
		}
	}
	return "start one with `leat cluster start`, or name another with --cluster"
}

type nodeRow struct {
	ID         int      `json:"id" yaml:"id"`
	Addr       string   `json:"addr" yaml:"addr"`
	HTTP       string   `json:"http" yaml:"http"`
	Roles      []string `json:"roles" yaml:"roles,flow"`
	Online     bool     `json:"online" yaml:"online"`
	Controller bool     `json:"controller" yaml:"controller"`
	PID        int      `json:"pid,omitempty" yaml:"pid,omitempty"`
	DataDir    string   `json:"data_dir,omitempty" yaml:"data_dir,omitempty"`
}

func newNodeRow(n client.Node, local []localcluster.Status) nodeRow {
	row := nodeRow{ID: n.ID, Addr: n.Address, HTTP: n.HTTPAddress, Roles: n.Roles, Online: n.Online, Controller: n.Controller}
	for _, ours := range local {
		// Another cluster's node can be online at the address of a stopped one of ours.
		if ours.Addr == n.Address && (ours.PID != 0 || !n.Online) {
			row.PID, row.DataDir = ours.PID, ours.DataDir
		}
	}
	return row
}

func (n nodeRow) cells() []cell {
	status := "offline"
	if n.Online {
		status = "online"
	}
	return []cell{
		{"ID", n.ID},
		{"Address", n.Addr},
		{"HTTP", n.HTTP},
		{"Roles", commaList(n.Roles)},
		{"Status", status},
		{"Controller", n.Controller},
		{"PID", orDash(n.PID)},
		{"Data", orDash(n.DataDir)},
	}
}
