package cli

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/leatstream/leat/internal/config"
)

func newProfileAddCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "add NAME [HOST:PORT[,...]]",
		Short: "Add or replace a profile, and switch to it",
		Long: `Add or replace a profile, and switch to it. The profile keeps a copy of what --ca-cert,
--token-file, --domain and --tls give. With "--token-file -" the token is read from standard
input, unseen on a terminal. Addresses and flags beat what --from says.`,
		Example: `  leat profile add staging leat-1.example.com:9003,leat-2.example.com:9003
  leat profile add production --from credentials/admin.yaml
  leat profile add billing leat-1.example.com:9003 --ca-cert ca.crt --token-file -`,
	}
	var from string
	cmd.Flags().Var(parsed(&from, parseText), "from", "begin with the profile in `FILE`, such as the admin.yaml of a cluster's credentials")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if err := checkProfileName(args[0]); err != nil {
			return usageError{err}
		}
		if len(args) == 1 && from == "" {
			return usageErrorf("HOST:PORT or --from is missing; %s", seeHelp(cmd))
		}
		var access config.Access
		if from != "" {
			if err := config.ReadYAML(from, &access.Profile); err != nil {
				return cannotRead(err)
			}
		}
		if len(args) > 1 {
			if access.Addresses, err = config.ParseAddresses(args[1]); err != nil {
				return usageError{err}
			}
		}
		profile, err := a.completeProfile(cmd.Context(), access)
		if err != nil {
			return err
		}
		return a.switchProfile(cmd.Context(), args[0], &profile)
	}
	return cmd
}

// completeProfile takes in the global flags, and checks the outcome.
func (a *app) completeProfile(ctx context.Context, access config.Access) (profile config.Profile, err error) {
	flags := a.accessFlags
	if flags.tokenFile == "-" {
		flags.tokenFile = ""
		if access.Token, err = a.askForToken(ctx); err != nil {
			return profile, err
		}
	}
	if err := flags.override(&access); err != nil {
		return profile, err
	}
	if profile, err = access.Settle(); err != nil {
		return profile, err
	}
	_, err = config.Access{Profile: profile}.TLSConfig()
	return profile, err
}

func (a *app) askForToken(ctx context.Context) (string, error) {
	in := &input{ctx: ctx, file: a.stdin}
	if !isTerminal(a.stdin) {
		return readToken(in, "standard input")
	}
	line, err := a.askUnseen(in, "Token")
	if err != nil {
		return "", err
	}
	return readToken(strings.NewReader(line), "the answer")
}

// askUnseen reads a line from the terminal, which does not show it.
func (a *app) askUnseen(in *input, what string) (string, error) {
	former, err := term.MakeRaw(int(a.stdin.Fd()))
	if err != nil {
		return "", err
	}
	defer term.Restore(int(a.stdin.Fd()), former) //nolint:errcheck // nothing more can be done for the terminal
	line, err := term.NewTerminal(console{in, a.stderr}, "").ReadPassword(what + ": ")
	if err != nil {
		return "", fmt.Errorf("no %s was given: %w", strings.ToLower(what), context.Canceled)
	}
	return line, nil
}

type console struct {
	io.Reader
	io.Writer
}
