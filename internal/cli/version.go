package cli

import (
	"fmt"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/leatstream/leat/internal/metrics"
)

func newVersionCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print leat's version",
		Example: "  leat version",
		RunE: func(*cobra.Command, []string) error {
			_, err := fmt.Fprintln(a.stdout, version())
			return err
		},
	}
}

func version() string {
	return fmt.Sprintf("leat %s %s %s/%s", metrics.Version(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
}
