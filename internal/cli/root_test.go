package cli

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

func walk(cmd *cobra.Command, visit func(*cobra.Command)) {
	visit(cmd)
	for _, child := range cmd.Commands() {
		walk(child, visit)
	}
}

func TestNothingThatExistsIsListedAsUnsupported(t *testing.T) {
	walk(newRootCommand(&app{}), func(cmd *cobra.Command) {
		commands, flags := unsupported(cmd)
		for _, child := range cmd.Commands() {
			if !child.Hidden && slices.ContainsFunc(commands, func(name string) bool { return name == child.Name() || child.HasAlias(name) }) {
				t.Errorf("%s exists", child.CommandPath())
			}
		}
		for _, spellings := range flags {
			if _, long, _ := strings.Cut(spellings, "--"); cmd.Flag(long) != nil {
				t.Errorf("%s --%s exists", cmd.CommandPath(), long)
			}
		}
	})
}

func TestTheFluvioPageNamesAllThatIsRefused(t *testing.T) {
	page, err := os.ReadFile("../../docs/from-fluvio.md")
	if err != nil {
		t.Fatal(err)
	}
	_, absent, _ := strings.Cut(string(page), "## Absent")
	walk(newRootCommand(&app{}), func(cmd *cobra.Command) {
		commands, flags := unsupported(cmd)
		for _, word := range slices.Concat(commands, flags) {
			if !strings.Contains(absent, "`"+word+"`") {
				t.Errorf("%s %s is not listed as absent", cmd.CommandPath(), word)
			}
		}
	})
}

func TestEveryCommandHasAnExample(t *testing.T) {
	walk(newRootCommand(&app{}), func(cmd *cobra.Command) {
		fromCobra := strings.HasPrefix(cmd.CommandPath(), "leat completion") || cmd.Name() == "help"
		if cmd.Example == "" && !cmd.Hidden && !fromCobra {
			t.Errorf("%s has no example", cmd.CommandPath())
		}
	})
}
