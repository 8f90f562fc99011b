package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/leatstream/leat/internal/recordio"
)

const maxAnswerBytes = 4096

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

func addForceFlag(cmd *cobra.Command) *bool {
	return cmd.Flags().BoolP("force", "f", false, "do not ask first")
}

func (a *app) confirmDeletion(ctx context.Context, force bool, what string) error {
	return a.confirm(ctx, force, "Delete "+what+"?", "nothing was deleted")
}

// confirm asks a user at a terminal, and returns nil to go ahead.
func (a *app) confirm(ctx context.Context, force bool, question, refusal string) error {
	if force || !isTerminal(a.stdin) {
		return nil
	}
	fmt.Fprintf(a.stderr, "%s [y/N] ", question)
	answer, err := recordio.NewLines(&input{ctx: ctx, file: a.stdin}, maxAnswerBytes).Next()
	if err != nil {
		a.say("") // Ctrl-C and Ctrl-D leave the line open
	}
	if !slices.Contains([]string{"y", "yes"}, strings.ToLower(strings.TrimSpace(string(answer)))) {
		return errors.New(refusal)
	}
	return nil
}
