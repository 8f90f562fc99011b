package cli

import (
	"fmt"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/leatstream/leat/internal/version"
)

func newVersionCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print leat's version",
		Example: "  leat version",
		RunE: func(*cobra.Command, []string) error {
			_, err := fmt.Fprintln(a.stdout, versionLine())
			return err
		},
	}
}

func versionLine() string {
	return fmt.Sprintf("leat %s %s %s/%s", version.Release(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
}
