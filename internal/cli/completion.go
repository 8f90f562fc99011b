package cli

import (
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/leatstream/leat/internal/config"
)

// addCompletionCommand adds cobra's, under Fluvio's name for it too.
func addCompletionCommand(root *cobra.Command) {
	root.InitDefaultCompletionCmd()
	builtIn(root, "completion").Aliases = []string{"completions"}
}

func completeFlag(cmd *cobra.Command, flag string, complete cobra.CompletionFunc) {
	if err := cmd.RegisterFlagCompletionFunc(flag, complete); err != nil {
		panic(err) // the flag's name is misspelt in this package
	}
}

// completeNames offers the names in the cluster. Without a cluster it offers none.
func (a *app) completeNames(kind resource) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, prefix string) ([]string, cobra.ShellCompDirective) {
		c, err := a.connect(cmd.Context())
		if err != nil {
			return offer(nil, prefix)
		}
		defer c.Close()
		names, _ := kind.names(cmd.Context(), c.Admin())
		return offer(names, prefix)
	}
}

func completeProfiles(_ *cobra.Command, _ []string, prefix string) ([]string, cobra.ShellCompDirective) {
	profiles, _ := config.LoadProfiles() // a broken file has nothing to offer
	return offer(slices.Sorted(maps.Keys(profiles.ByName)), prefix)
}

// firstArgument limits a completion to a command's first argument.
func firstArgument(complete cobra.CompletionFunc) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return offer(nil, prefix)
		}
		return complete(cmd, args, prefix)
	}
}

func offer(names []string, prefix string) ([]string, cobra.ShellCompDirective) {
	return slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, prefix) }), cobra.ShellCompDirectiveNoFileComp
}
