package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// applyConventions gives a command and all below it the same ways of checking
// arguments and of failing.
func applyConventions(cmd *cobra.Command) {
	for _, child := range cmd.Commands() {
		applyConventions(child)
	}
	addUnsupportedCommands(cmd)
	cmd.Flags().SortFlags = false
	offerFilesOnlyForPaths(cmd)
	if cmd.HasSubCommands() {
		cmd.Args = refuseUnknownCommand
	} else if cmd.Args == nil {
		cmd.Args = checkArguments
	}
	if cmd.ValidArgsFunction == nil {
		cmd.ValidArgsFunction = cobra.NoFileCompletions
	}
	switch run := cmd.RunE; {
	case run != nil:
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			if err := run(cmd, args); err != nil {
				return runError{err}
			}
			return nil
		}
	case cmd.Run == nil:
		cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	}
}

// checkArguments holds arguments to the Use line, where [NAME] is optional and NAME... repeats.
func checkArguments(cmd *cobra.Command, args []string) error {
	names := strings.Fields(cmd.Use)[1:]
	switch {
	case len(args) < len(names) && !strings.HasPrefix(names[len(args)], "["):
		return fmt.Errorf("%s is missing; %s", strings.TrimSuffix(names[len(args)], "..."), seeHelp(cmd))
	case len(args) > len(names) && !strings.HasSuffix(cmd.Use, "..."):
		return fmt.Errorf("unexpected argument %q; %s", args[len(names)], seeHelp(cmd))
	}
	return nil
}

func refuseUnknownCommand(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	advice := seeHelp(cmd)
	cmd.SuggestionsMinimumDistance = 2
	if similar := cmd.SuggestionsFor(args[0]); len(similar) > 0 {
		advice = fmt.Sprintf("did you mean `%s %s`?", cmd.CommandPath(), similar[0])
	}
	return fmt.Errorf("unknown command `%s %s`; %s", cmd.CommandPath(), args[0], advice)
}

func explainFlagError(cmd *cobra.Command, err error) error {
	if args := cmd.Flags().Args(); cmd.HasSubCommands() && len(args) > 0 {
		return refuseUnknownCommand(cmd, args) // the flag may be right for the command that was meant
	}
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok {
		flag := "--" + unknown.GetSpecifiedName()
		if unknown.GetSpecifiedShortnames() != "" {
			flag = flag[1:]
		}
		if flag == "--token" {
			return errors.New("there is no --token, since other users can see a command line; use --token-file or LEAT_TOKEN")
		}
		if err := refuseUnsupportedFlag(cmd, flag); err != nil {
			return err
		}
		return fmt.Errorf("unknown flag %s; %s", flag, seeHelp(cmd))
	}
	if bare, ok := errors.AsType[*pflag.ValueRequiredError](err); ok {
		return fmt.Errorf("--%s needs a value; %s", bare.GetFlag().Name, seeHelp(cmd))
	}
	if invalid, ok := errors.AsType[*pflag.InvalidValueError](err); ok {
		return fmt.Errorf("--%s: %w", invalid.GetFlag().Name, explainValue(invalid))
	}
	return fmt.Errorf("%w; %s", err, seeHelp(cmd))
}

// explainValue says why a flag refused a value, in other words than strconv's.
func explainValue(invalid *pflag.InvalidValueError) error {
	if invalid.GetFlag().Value.Type() == "bool" {
		return fmt.Errorf("%q is not true or false", invalid.GetValue())
	}
	return invalid.Unwrap()
}

// atMostOne refuses a command line that has two of the flags.
func atMostOne(cmd *cobra.Command, flags ...string) error {
	var given []string
	for _, flag := range flags {
		if cmd.Flags().Changed(flag) {
			given = append(given, flag)
		}
	}
	if len(given) > 1 {
		return conflict(given[0], given[1])
	}
	return nil
}

func conflict(flag, other string) error {
	return usageErrorf("--%s and --%s cannot be used together; choose one", flag, other)
}

// require refuses a command line that lacks one of the flags.
func require(cmd *cobra.Command, flags ...string) error {
	for _, flag := range flags {
		if !cmd.Flags().Changed(flag) {
			return usageErrorf("--%s is missing; %s", flag, seeHelp(cmd))
		}
	}
	return nil
}

func seeHelp(cmd *cobra.Command) string {
	return fmt.Sprintf("see `%s --help`", cmd.CommandPath())
}
