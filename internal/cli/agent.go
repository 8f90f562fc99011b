package cli

import "github.com/spf13/cobra"

func newAgentCommand(a *app) *cobra.Command {
	return group("agent", "Keep live state over topics in Web Agents, and read, watch and command their lanes",
		newAgentCreateCommand(a), newAgentListCommand(a), newAgentDeleteCommand(a),
		newAgentGetCommand(a), newAgentWatchCommand(a), newAgentCommandCommand(a))
}
