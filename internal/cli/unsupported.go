package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

// unsupported lists what users may expect of a command, from Fluvio or from
// leat's design, and it lacks. Such words are refused as that, not as mistakes.
// A flag's spellings are joined by a slash.
func unsupported(cmd *cobra.Command) (commands, flags []string) {
	const (
		tls = " --enable-client-cert --client-cert --client-key"

		topicExtras = "--dedup --dedup-count --dedup-age -i/--ignore-rack-assignment --mirror -m/--mirror-apply --home-to-remote"
	)
	words := map[string]string{
		"leat":         "cloud home hub remote spg table-format tf",
		"leat cluster": "check diagnostics spg spu upgrade",
		"leat cluster start": "--data-dir --log-dir --sc-pub-addr --sc-priv-addr --skip-profile-creation --skip-checks --rust-log" +
			" --local --k8 --local-k8 --read-only",
		"leat consume":        "--table-format -m/--mirror --join --join-topic --derived-stream",
		"leat partition list": "-s/--system",
		"leat produce":        "-m/--mirror",
		"leat profile":        "delete-cluster export sync",
		"leat topic alter":    topicExtras + " --replica-assignment",
		"leat topic create":   topicExtras,
		"leat topic delete":   "-s/--system",
		"leat topic list":     "-s/--system",
	}[cmd.CommandPath()]

	for word := range strings.FieldsSeq(words + tls) {
		if strings.HasPrefix(word, "-") {
			flags = append(flags, word)
		} else {
			commands = append(commands, word)
		}
	}
	return commands, flags
}

func notSupported(what string) error {
	return usageErrorf("%s is not supported by this version of leat", what)
}

func addUnsupportedCommands(parent *cobra.Command) {
	if !parent.HasSubCommands() {
		return
	}
	names, _ := unsupported(parent)
	for _, name := range names {
		parent.AddCommand(&cobra.Command{
			Use:                name,
			Short:              "Not supported by this version of leat",
			Hidden:             true,
			DisableFlagParsing: true,
			RunE: func(cmd *cobra.Command, _ []string) error {
				return notSupported("`" + cmd.CommandPath() + "`")
			},
		})
	}
}

// refuseUnsupportedFlag returns nil for a flag that is not in the list.
func refuseUnsupportedFlag(cmd *cobra.Command, flag string) error {
	_, flags := unsupported(cmd)
	for _, spellings := range flags {
		if slices.Contains(strings.Split(spellings, "/"), flag) {
			return notSupported("`" + cmd.CommandPath() + " " + spellings + "`")
		}
	}
	return nil
}
