package cli

import (
	"github.com/spf13/cobra"

	"github.com/leatstream/leat/internal/recordio"
)

// layoutFlags choose how a record is printed.
type layoutFlags struct {
	withKey   bool
	format    string
	delimiter string
}

func (l *layoutFlags) addFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.BoolVarP(&l.withKey, "key-value", "k", false, "print [key] before each value")
	flags.StringVarP(&l.format, "format", "F", "{{value}}", "print each record by this `TEMPLATE` of {{key}}, {{value}}, {{offset}}, {{partition}} and {{time}}")
	addChoiceFlag(cmd, "output", "O", "print values in this `FORMAT`: raw or dynamic, both byte for byte except to a terminal",
		func(string) {}, "raw", "dynamic")
	flags.StringVar(&l.delimiter, "delimiter", "\n", "print this `TEXT` after each record")
}

// template checks the flags, and joins them into one template.
func (l *layoutFlags) template(cmd *cobra.Command) (recordio.Template, error) {
	if err := atMostOne(cmd, "format", "key-value"); err != nil {
		return nil, err
	}
	format := l.format
	if l.withKey {
		format = "[{{key}}] {{value}}"
	}
	template, err := recordio.ParseTemplate(format)
	if err != nil {
		return nil, usageErrorf("--format: %w", err)
	}
	return template.Then(l.delimiter), nil
}
