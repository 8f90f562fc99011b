package cli

import (
	"context"
	"errors"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
)

// fixtureFlag is no setting: only the program that holds standard input can ask for it.
const fixtureFlag = "fixture"

var errInputClosed = errors.New("standard input has closed")

// becomeFixture keeps a test's node apart from other tests, and from the developer's cluster.
func (s *server) becomeFixture(cmd *cobra.Command) error {
	if !s.ephemeral {
		return usageErrorf("--fixture needs --ephemeral; pass both")
	}
	for flag, address := range map[string]*string{"listen": &s.config.Listen, "http": &s.config.HTTP} {
		if !cmd.Flags().Changed(flag) {
			*address = "127.0.0.1:0"
		}
	}
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "LEAT_") {
			if err := os.Unsetenv(name); err != nil {
				return err
			}
		}
	}
	return nil
}

// untilClosed returns a context that ends with the input. A pipe ends when its writer
// does, even by kill -9. The reading lasts until then, or until this process exits.
func untilClosed(ctx context.Context, input io.Reader) context.Context {
	ctx, cancel := context.WithCancelCause(ctx)
	go func() {
		_, _ = io.Copy(io.Discard, input) // an error is an end too
		cancel(errInputClosed)
	}()
	return ctx
}
