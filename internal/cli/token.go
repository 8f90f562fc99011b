package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/leatstream/leat/client"
)

func newTokenCommand(a *app) *cobra.Command {
	return group("token", "Create, list and revoke the tokens of a cluster with credentials",
		newTokenCreateCommand(a),
		newListCommand(a, "tokens", (*client.Admin).Tokens, newTokenRow, "List the tokens' names and rights", "  leat token list"),
		newTokenRevokeCommand(a))
}

func newTokenCreateCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "create NAME",
		Short: "Create a token, and print it once",
		Example: `  leat token create billing --read 'orders-*' --write invoices
  leat token create prometheus --monitor > prometheus.token
  leat token create rescue --admin --credentials /etc/leat    # on a node, with no token`,
	}
	var rights client.Rights
	flags := cmd.Flags()
	flags.BoolVar(&rights.Admin, "admin", false, "let it do everything")
	flags.StringSliceVar(&rights.Read, "read", nil, "let it consume the topics that match this `GLOB`; repeat for more")
	flags.StringSliceVar(&rights.Write, "write", nil, "let it produce to the topics that match this `GLOB`; repeat for more")
	flags.BoolVar(&rights.Monitor, "monitor", false, "let it see all metrics")
	a.addCredentialsFlag(cmd)
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if !rights.Admin && !rights.Monitor && len(rights.Read)+len(rights.Write) == 0 {
			return usageErrorf("a token needs a right: pass --read, --write, --monitor or --admin")
		}
		return nil
	}
	cmd.RunE = a.withAdmin(func(ctx context.Context, admin *client.Admin, args []string) error {
		token, err := admin.CreateToken(ctx, args[0], rights)
		if errors.Is(err, client.ErrOutcomeUnknown) {
			return advise(err, "if `leat token list` shows it, revoke it and create it again")
		} else if err != nil {
			return err
		}
		if _, err := fmt.Fprintln(a.stdout, token); err != nil {
			return fmt.Errorf("token %q was created but could not be printed, so revoke it and create it again: %w", args[0], err)
		}
		a.say("token %q created; keep it now, as it cannot be shown again", args[0])
		return nil
	})
	return cmd
}

func newTokenRevokeCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:               "revoke NAME",
		Short:             "Revoke a token, and end its open streams",
		Example:           "  leat token revoke billing",
		ValidArgsFunction: a.completeFrom(tokenNames),
	}
	force := cmd.Flags().BoolP("force", "f", false, "revoke even the last admin token")
	cmd.RunE = a.withAdmin(func(ctx context.Context, admin *client.Admin, args []string) error {
		var options []client.RevokeOption
		if *force {
			options = append(options, client.EvenLastAdmin())
		}
		if err := admin.RevokeToken(ctx, args[0], options...); err != nil {
			return err
		}
		a.say("token %q revoked", args[0])
		return nil
	})
	return cmd
}

func tokenNames(ctx context.Context, admin *client.Admin) ([]string, error) {
	tokens, err := admin.Tokens(ctx)
	return convert(tokens, func(token client.TokenInfo) string { return token.Name }), err
}

type tokenRow struct {
	Name    string    `json:"name" yaml:"name"`
	Admin   bool      `json:"admin" yaml:"admin"`
	Monitor bool      `json:"monitor" yaml:"monitor"`
	Read    []string  `json:"read" yaml:"read"`
	Write   []string  `json:"write" yaml:"write"`
	Created time.Time `json:"created" yaml:"created"`
}

func newTokenRow(t client.TokenInfo) tokenRow {
	return tokenRow{t.Name, t.Admin, t.Monitor, append([]string{}, t.Read...), append([]string{}, t.Write...), toTheSecond(t.Created)}
}

func (t tokenRow) cells() []cell {
	return []cell{
		{"Token", t.Name},
		{"Admin", t.Admin},
		{"Monitor", t.Monitor},
		{"Read", commaList(t.Read)},
		{"Write", commaList(t.Write)},
		{"Created", t.Created.Format(time.RFC3339)},
	}
}
