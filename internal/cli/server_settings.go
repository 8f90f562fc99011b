package cli

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/leatstream/leat/internal/config"
)

// applyServerSettings fills in the flags that were not given: first from the
// environment, then from the config file.
func applyServerSettings(cmd *cobra.Command) error {
	if err := applyEnvironment(newLayer(cmd)); err != nil {
		return usageError{err}
	}
	path := cmd.Flag("config").Value.String()
	if path == "" {
		return nil
	}
	return cannotRead(config.ReadSettings(path, configKeys{newLayer(cmd), map[string]bool{}}))
}

// A layer is one source of settings. It yields to those applied before it.
type layer struct {
	cmd     *cobra.Command
	names   []string        // of the flags that are settings
	settled map[string]bool // by earlier layers
}

func newLayer(cmd *cobra.Command) *layer {
	l := &layer{cmd: cmd, settled: map[string]bool{}}
	cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		if !flag.Hidden && flag.Name != "help" && flag.Name != fixtureFlag {
			l.names = append(l.names, flag.Name)
			l.settled[flag.Name] = flag.Changed
		}
	})
	// The two are one choice, so --ephemeral overrides an image's LEAT_DATA_DIR.
	if l.settled["data-dir"] || cmd.Flag("ephemeral").Value.String() == "true" {
		l.settled["data-dir"], l.settled["ephemeral"] = true, true
	}
	// So are these: a successor joins, though its machine's file lists the peers.
	if l.settled["peers"] || l.settled["join"] {
		l.settled["peers"], l.settled["join"] = true, true
	}
	return l
}

func (l *layer) set(name, value string) error {
	if l.settled[name] {
		return nil
	}
	err := l.cmd.Flags().Set(name, value)
	if invalid, ok := errors.AsType[*pflag.InvalidValueError](err); ok {
		return explainValue(invalid)
	}
	return err
}

func applyEnvironment(l *layer) error {
	variable := func(flag string) string {
		return "LEAT_" + strings.ToUpper(strings.ReplaceAll(strings.TrimPrefix(flag, "--"), "-", "_"))
	}
	_, absent := unsupported(l.cmd)
	for _, flag := range absent {
		if os.Getenv(variable(flag)) != "" {
			return notSupported(variable(flag))
		}
	}
	for _, name := range l.names {
		if value := os.Getenv(variable(name)); value != "" {
			if err := l.set(name, value); err != nil {
				return fmt.Errorf("%s: %w", variable(name), err)
			}
		}
	}
	return nil
}

// configKeys makes a layer the config.Settings of a file, in which _ does as well as -.
type configKeys struct {
	*layer
	seen map[string]bool
}

func flagOfKey(key string) string { return strings.ReplaceAll(key, "_", "-") }

func (c configKeys) CheckKey(key string) error {
	keys := slices.DeleteFunc(slices.Clone(c.names), func(name string) bool { return name == "config" })
	switch name := flagOfKey(key); {
	case refuseUnsupportedFlag(c.cmd, "--"+name) != nil:
		return notSupported(fmt.Sprintf("key %q", key))
	case !slices.Contains(keys, name):
		return fmt.Errorf("unknown key %q; the keys are %s", key, strings.Join(keys, ", "))
	case c.seen[name]:
		return fmt.Errorf("key %q is already set", key)
	}
	return nil
}

func (c configKeys) IsList(key string) bool {
	_, ok := c.cmd.Flag(flagOfKey(key)).Value.(listSetter)
	return ok
}

func (c configKeys) Set(key, value string) error {
	c.seen[flagOfKey(key)] = true
	if err := c.set(flagOfKey(key), value); err != nil {
		return fmt.Errorf("%s: %w", key, err)
	}
	return nil
}
