package cli

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/config"
)

// completionTimeout keeps a sick cluster from freezing the shell.
const completionTimeout = 3 * time.Second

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

func completeWords(words ...string) cobra.CompletionFunc {
	return cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)
}

func completeFiles(extensions ...string) cobra.CompletionFunc {
	return cobra.FixedCompletions(extensions, cobra.ShellCompDirectiveFilterFileExt)
}

func completeFolders() cobra.CompletionFunc {
	return cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs)
}

// offerFilesOnlyForPaths keeps the shell from offering file names for other values of flags.
func offerFilesOnlyForPaths(cmd *cobra.Command) {
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		value, _ := pflag.UnquoteUsage(flag)
		if _, done := cmd.GetFlagCompletionFunc(flag.Name); !done && value != "FILE" && value != "DIR" {
			completeFlag(cmd, flag.Name, cobra.NoFileCompletions)
		}
	})
}

// completePartitionsOf offers the numbers of the partitions of a command's first argument.
func (a *app) completePartitionsOf(cmd *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
	if len(args) == 0 {
		return offer(nil, prefix)
	}
	return offer(a.tryToList(cmd.Context(), func(ctx context.Context, admin *client.Admin) (numbers []string, err error) {
		topic, err := admin.Topic(ctx, args[0])
		for i := range topic.Partitions {
			numbers = append(numbers, strconv.Itoa(i))
		}
		return numbers, err
	}), prefix)
}

// A lister asks the cluster for the names of one kind of thing.
type lister func(context.Context, *client.Admin) ([]string, error)

// completeFrom offers names from the cluster. Without a cluster it offers none.
func (a *app) completeFrom(list lister) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, prefix string) ([]string, cobra.ShellCompDirective) {
		return offer(a.tryToList(cmd.Context(), list), prefix)
	}
}

// tryToList returns the names that the cluster gives soon, if any.
func (a *app) tryToList(ctx context.Context, list lister) (names []string) {
	ctx, cancel := context.WithTimeout(ctx, completionTimeout)
	defer cancel()
	_ = a.withClient(ctx, func(ctx context.Context, c *client.Client) (err error) {
		names, err = list(ctx, c.Admin())
		return err
	})
	return names
}

func nodeIDs(ctx context.Context, admin *client.Admin) ([]string, error) {
	nodes, err := admin.Nodes(ctx)
	return convert(nodes, func(node client.Node) string { return strconv.Itoa(node.ID) }), err
}

func partitionNames(ctx context.Context, admin *client.Admin) (names []string, err error) {
	topics, err := admin.Topics(ctx)
	for _, topic := range topics {
		for i := range topic.Partitions {
			names = append(names, partitionID{topic.Name, i}.String())
		}
	}
	return names, err
}

// nextInList completes the last item of a list with commas, and offers none twice.
func nextInList(complete cobra.CompletionFunc) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, list string) ([]string, cobra.ShellCompDirective) {
		before := list[:strings.LastIndex(list, ",")+1]
		items, directive := complete(cmd, args, list[len(before):])
		items = slices.DeleteFunc(items, func(item string) bool { return slices.Contains(strings.Split(before, ","), item) })
		return convert(items, func(item string) string { return before + item }), directive | cobra.ShellCompDirectiveNoSpace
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
