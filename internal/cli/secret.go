package cli

import (
	"context"
	"errors"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/connector"
)

// maxSecretInput is more than a cluster takes, so that the cluster names its limit.
const maxSecretInput = 256 << 10

func newSecretCommand(a *app) *cobra.Command {
	secrets := resource{noun: "secret", names: secretNames, delete: (*client.Admin).DeleteSecret}
	return group("secret", "Set, list and delete the secrets that connectors use",
		newSecretSetCommand(a),
		newListCommand(a, "secrets", (*client.Admin).Secrets, newSecretRow, "List the secrets' names", "  leat secret list"),
		newDeleteCommand(a, secrets, "Delete secrets that no connector uses", "  leat secret delete API_TOKEN"))
}

func newSecretSetCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "set NAME",
		Short: "Store a secret from standard input, and restart the connectors that use it",
		Long: `Store a secret, for ${{ secrets.NAME }} in connectors' configs. The value is standard input
without its last line break or, on a terminal, what you type unseen. It cannot be shown again.`,
		Example: `  leat secret set API_TOKEN
  leat secret set API_TOKEN < token.txt`,
		Args: func(_ *cobra.Command, args []string) error { // a mistake here may be the value, so none is quoted
			if len(args) != 1 || !connector.IsSecretName(args[0]) {
				return usageErrorf("give one NAME, of letters, digits and _; the value comes from standard input, so that no history keeps it")
			}
			return nil
		},
	}
	cmd.RunE = a.withAdmin(func(ctx context.Context, admin *client.Admin, args []string) error {
		value, err := a.readSecret(ctx)
		if err != nil {
			return err
		} else if value == "" {
			return errors.New("the value is empty; type it, or give it on standard input")
		}
		if err := admin.SetSecret(ctx, args[0], value); err != nil {
			return err
		}
		a.say("secret %q set", args[0])
		return nil
	})
	return cmd
}

func (a *app) readSecret(ctx context.Context) (string, error) {
	in := &input{ctx: ctx, file: a.stdin}
	if isTerminal(a.stdin) {
		return a.askUnseen(in, "Value")
	}
	text, err := io.ReadAll(io.LimitReader(in, maxSecretInput))
	value := strings.TrimPrefix(string(text), "\ufeff")
	if line, found := strings.CutSuffix(value, "\n"); found {
		value = strings.TrimSuffix(line, "\r")
	}
	return value, cannotRead(err)
}

func secretNames(ctx context.Context, admin *client.Admin) ([]string, error) {
	secrets, err := admin.Secrets(ctx)
	return convert(secrets, func(secret client.SecretInfo) string { return secret.Name }), err
}

type secretRow struct {
	Name    string    `json:"name" yaml:"name"`
	Uses    int       `json:"uses" yaml:"uses"`
	Updated time.Time `json:"updated" yaml:"updated"`
}

func newSecretRow(s client.SecretInfo) secretRow {
	return secretRow{s.Name, s.Uses, toTheSecond(s.Updated)}
}

func (s secretRow) cells() []cell {
	return []cell{{"Secret", s.Name}, {"Uses", s.Uses}, {"Updated", s.Updated.Format(time.RFC3339)}}
}
