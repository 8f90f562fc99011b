// Package cli is the leat command line, with a file for each noun.
//
// A command is a function of the app that returns a cobra.Command. Its Use line
// declares its arguments. Data goes to app.stdout and all else to app.stderr.
// An error from its RunE exits with status 1, unless it is a usageError.
package cli

import (
	"context"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
)

// Main runs the command that the process's arguments name, and returns its exit status.
func Main() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once

	a := &app{stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr}
	root := newRootCommand(a)
	root.SetArgs(expandLeadingCluster(os.Args[1:]))
	return a.report(root.ExecuteContext(ctx))
}

func newRootCommand(a *app) *cobra.Command {
	root := &cobra.Command{
		Use:   "leat",
		Short: "A streaming broker with durable logs and WebAssembly transforms",
		Example: `  leat cluster start
  leat topic create greetings
  echo hello | leat produce greetings
  leat consume greetings -B -d`,
		Version:       versionLine(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetVersionTemplate("{{.Version}}\n")
	a.addGlobalFlags(root)
	root.AddCommand(
		newAgentCommand(a),
		newBackupCommand(a),
		newBenchmarkCommand(a),
		newClusterCommand(a),
		newCompilerCommand(a),
		newConnectorCommand(a),
		newConsumeCommand(a),
		newConsumerCommand(a),
		newNodeCommand(a),
		newPartitionCommand(a),
		newProduceCommand(a),
		newProfileCommand(a),
		newSchemaCommand(a),
		newSecretCommand(a),
		newServerCommand(a),
		newSmartModuleCommand(a),
		newTokenCommand(a),
		newTopicCommand(a),
		newVersionCommand(a),
	)
	addCompletionCommand(root)
	addHelpCommand(root)
	root.SetFlagErrorFunc(explainFlagError)
	applyConventions(root)
	return root
}

// expandLeadingCluster spells out a -c that comes before the command, where it
// is short for --cluster. After the command, -c has other meanings.
func expandLeadingCluster(args []string) []string {
	if len(args) == 0 || !strings.HasPrefix(args[0], "-c") {
		return args
	}
	flag := "--cluster"
	if attached := args[0][len("-c"):]; attached != "" {
		flag += "=" + strings.TrimPrefix(attached, "=")
	}
	return append([]string{flag}, args[1:]...)
}

// group returns a command that only holds others, with the first example of each.
func group(name, short string, commands ...*cobra.Command) *cobra.Command {
	var examples []string
	for _, command := range commands {
		first, _, _ := strings.Cut(command.Example, "\n")
		examples = append(examples, first)
	}
	cmd := &cobra.Command{Use: name, Short: short, Example: strings.Join(examples, "\n")}
	cmd.AddCommand(commands...)
	return cmd
}

// addHelpCommand adds cobra's, made to refuse a command that does not exist.
func addHelpCommand(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	builtIn(root, "help").Args = func(_ *cobra.Command, args []string) error {
		cmd, unknown, _ := root.Find(args) // what it cannot find is in unknown
		return refuseUnknownCommand(cmd, unknown)
	}
}

// builtIn returns a command that cobra has added.
func builtIn(root *cobra.Command, name string) *cobra.Command {
	commands := root.Commands()
	return commands[slices.IndexFunc(commands, func(cmd *cobra.Command) bool { return cmd.Name() == name })]
}
