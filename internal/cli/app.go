package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/config"
)

const defaultTimeout = 30 * time.Second

// app is what all commands share: the standard streams and the global flags.
type app struct {
	stdin, stdout, stderr *os.File

	cluster []string
	profile string
	accessFlags
	timeout time.Duration // zero unless given
}

func (a *app) addGlobalFlags(root *cobra.Command) {
	flags := root.PersistentFlags()
	flags.Var(parsed(&a.cluster, config.ParseAddresses), "cluster", "talk to the cluster at `HOST:PORT[,...]`, whatever LEAT_CLUSTER or the profile says")
	flags.StringVarP(&a.profile, "profile", "P", "", "talk to the cluster of the profile `NAME`")
	a.addAccessFlags(flags)
	flags.Var(parsed(&a.timeout, parseTimeout), "timeout", "give up on a cluster that stops answering for this `DURATION` (default 30s)")
	completeFlag(root, "profile", completeProfiles)
}

func parseTimeout(text string) (time.Duration, error) {
	timeout, err := config.ParseDuration(text)
	if err == nil && timeout == 0 {
		err = errors.New("it must be above zero")
	}
	return timeout, err
}

func (a *app) patience() time.Duration { return cmp.Or(a.timeout, defaultTimeout) }

// An adminAction is the body of a command that only makes administrative calls.
type adminAction func(ctx context.Context, admin *client.Admin, args []string) error

// withClient runs an action while it is connected.
func (a *app) withClient(ctx context.Context, action func(context.Context, *client.Client) error) error {
	c, err := a.connect(ctx)
	if err != nil {
		return err
	}
	defer c.Close()
	return action(ctx, c)
}

// withAdmin returns a RunE that connects, and then runs the action.
func (a *app) withAdmin(action adminAction) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		return a.withClient(cmd.Context(), func(ctx context.Context, c *client.Client) error { return action(ctx, c.Admin(), args) })
	}
}

// withAdminOn is withAdmin for a command with one argument, which is checked before it connects.
func withAdminOn[T any](a *app, parse func(string) (T, error), action func(context.Context, *client.Admin, T) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		subject, err := parse(args[0])
		if err != nil {
			return usageError{err}
		}
		return a.withAdmin(func(ctx context.Context, admin *client.Admin, _ []string) error {
			return action(ctx, admin, subject)
		})(cmd, args)
	}
}

// say writes a line for the user, as opposed to data.
func (a *app) say(format string, args ...any) {
	fmt.Fprintf(a.stderr, format+"\n", args...)
}
