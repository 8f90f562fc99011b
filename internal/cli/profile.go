package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/leatstream/leat/internal/config"
)

func newProfileCommand(a *app) *cobra.Command {
	current := newProfileCurrentCommand(a)
	cmd := group("profile", "Name clusters, and choose which to talk to",
		current,
		newProfileAddCommand(a),
		newProfileListCommand(a),
		newProfileSwitchCommand(a),
		newProfileRenameCommand(a),
		newProfileDeleteCommand(a),
	)
	cmd.RunE = current.RunE
	return cmd
}

func newProfileCurrentCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:     "current",
		Short:   "Print the current profile's name",
		Example: "  leat profile current",
		RunE: func(*cobra.Command, []string) error {
			profiles, err := config.LoadProfiles()
			if err != nil {
				return err
			}
			if profiles.Current == "" {
				return errors.New("there is no current profile; get one with `leat cluster start`, `leat profile add` or `leat profile switch`")
			}
			_, err = fmt.Fprintln(a.stdout, profiles.Current)
			return err
		},
	}
}

func newProfileSwitchCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:               "switch NAME",
		Short:             "Make a profile the current one",
		Example:           "  leat profile switch local",
		ValidArgsFunction: firstArgument(completeProfiles),
		RunE:              func(cmd *cobra.Command, args []string) error { return a.switchProfile(cmd.Context(), args[0], nil) },
	}
}

// switchProfile makes a profile current, after storing its new content if there is any.
func (a *app) switchProfile(ctx context.Context, name string, content *config.Profile) error {
	err := updateProfiles(ctx, func(profiles *config.Profiles) error {
		if content != nil {
			if content.Token == "" && profiles.ByName[name].Token != "" {
				return fmt.Errorf("profile %q has a token, which would be lost; give one with --token-file, or delete the profile first", name)
			}
			profiles.ByName[name] = *content
		}
		profiles.Current = name
		_, err := profiles.Find(name)
		return err
	})
	if err != nil {
		return err
	}
	if override := os.Getenv("LEAT_CLUSTER"); override != "" {
		a.say("profile %q is now current, but LEAT_CLUSTER=%s overrides it", name, override)
	} else {
		a.say("profile %q is now current", name)
	}
	return nil
}

func newProfileRenameCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:               "rename OLD NEW",
		Short:             "Rename a profile",
		Example:           "  leat profile rename staging production",
		ValidArgsFunction: firstArgument(completeProfiles),
		RunE: func(cmd *cobra.Command, args []string) error {
			from, to := args[0], args[1]
			if err := checkProfileName(to); err != nil {
				return usageError{err}
			}
			err := updateProfiles(cmd.Context(), func(profiles *config.Profiles) error { return profiles.Rename(from, to) })
			if err == nil {
				a.say("profile %q renamed to %q", from, to)
			}
			return err
		},
	}
}

func newProfileDeleteCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:               "delete NAME",
		Short:             "Delete a profile, leaving its cluster as it is",
		Example:           "  leat profile delete staging",
		ValidArgsFunction: firstArgument(completeProfiles),
	}
	force := addForceFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := a.confirmDeletion(cmd.Context(), *force, fmt.Sprintf("profile %q", args[0])); err != nil {
			return err
		}
		err := updateProfiles(cmd.Context(), func(profiles *config.Profiles) error { return profiles.Delete(args[0]) })
		if err == nil {
			a.say("profile %q deleted", args[0])
		}
		return err
	}
	return cmd
}

func newProfileListCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List the profiles", Example: "  leat profile list"}
	out := a.addOutputFlag(cmd)
	cmd.RunE = func(*cobra.Command, []string) error {
		profiles, err := config.LoadProfiles()
		if err != nil {
			return err
		}
		rows := convert(slices.Sorted(maps.Keys(profiles.ByName)), func(name string) profileRow {
			p := profiles.ByName[name]
			return profileRow{name, name == profiles.Current, append([]string{}, p.Addresses...), p.Secured(), p.Token != ""}
		})
		return printList(out, rows, "No profiles found")
	}
	return cmd
}

func checkProfileName(name string) error {
	if name == "" || strings.ContainsFunc(name, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }) {
		return fmt.Errorf("a profile's name must be one word, not %q", name)
	}
	return nil
}

type profileRow struct {
	Name      string   `json:"name" yaml:"name"`
	Current   bool     `json:"current" yaml:"current"`
	Addresses []string `json:"addresses" yaml:"addresses,flow"`
	TLS       bool     `json:"tls" yaml:"tls"`
	HasToken  bool     `json:"has_token" yaml:"has_token"`
}

func (p profileRow) cells() []cell {
	marker := ""
	if p.Current {
		marker = "*"
	}
	security := "none"
	if p.HasToken {
		security = "TLS, token"
	} else if p.TLS {
		security = "TLS"
	}
	return []cell{{"", marker}, {"Profile", p.Name}, {"Addresses", commaList(p.Addresses)}, {"Security", security}}
}
