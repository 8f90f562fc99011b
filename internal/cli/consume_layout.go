package cli

import (
	"cmp"
	"slices"

	"github.com/spf13/cobra"

	"github.com/leatstream/leat/internal/recordio"
)

// layoutFlags choose how a record is printed.
type layoutFlags struct {
	withKey         bool
	format          string
	output          string
	delimiter       string
	truncate        bool
	suppressUnknown bool
}

func (l *layoutFlags) addFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.BoolVarP(&l.withKey, "key-value", "k", false, "print [key] before each value")
	flags.StringVarP(&l.format, "format", "F", "", "print each record by this `TEMPLATE` of {{key}}, {{value}}, {{offset}}, {{partition}} and {{time}}")
	addChoiceFlag(cmd, "output", "O", "print in this `FORMAT`: raw (default), jsonl (whole records, for produce -I jsonl), json, table, text, binary or dynamic",
		func(output string) { l.output = output }, "raw", "jsonl", "json", "table", "text", "binary", "dynamic")
	flags.BoolVar(&l.suppressUnknown, "suppress-unknown", false, "with -O json or table, skip what does not fit; with -O text, print binary values escaped")
	flags.BoolVar(&l.truncate, "truncate", false, "on a terminal, cut each record to one line")
	flags.StringVar(&l.delimiter, "delimiter", "\n", "print this `TEXT` after each record")
}

// layout checks the flags, and joins them into one layout.
func (l *layoutFlags) layout(cmd *cobra.Command) (recordio.Layout, error) {
	if err := cmp.Or(atMostOne(cmd, "format", "key-value"), atMostOne(cmd, "format", "output", "truncate")); err != nil {
		return nil, err
	}
	switch {
	case l.suppressUnknown && !slices.Contains([]string{"json", "table", "text"}, l.output):
		return nil, usageErrorf("--suppress-unknown needs -O json, table or text")
	case l.withKey && (l.output == "jsonl" || l.output == "table"):
		return nil, conflict("key-value", "output "+l.output)
	case l.withKey:
		return recordio.WithKey(l.outputLayout()), nil
	case !cmd.Flags().Changed("format"):
		return l.outputLayout(), nil
	}
	template, err := recordio.ParseTemplate(l.format)
	if err != nil {
		return nil, usageErrorf("--format: %w", err)
	}
	return template, nil
}

func (l *layoutFlags) outputLayout() recordio.Layout {
	if l.output == "text" && l.suppressUnknown {
		return recordio.EscapedText()
	}
	return map[string]func() recordio.Layout{
		"raw": recordio.Raw, "jsonl": recordio.JSONLines, "json": recordio.JSON, "table": recordio.Table,
		"text": recordio.Text, "binary": recordio.Binary, "dynamic": recordio.Dynamic,
	}[cmp.Or(l.output, "raw")]()
}
