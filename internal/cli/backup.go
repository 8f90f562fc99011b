package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/backup"
)

func newBackupCommand(a *app) *cobra.Command {
	return group("backup", "Copy a cluster to a folder, and fill an empty cluster from one", newBackupCreateCommand(a), newBackupRestoreCommand(a))
}

func newBackupCreateCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "create DIR",
		Short: "Copy a running cluster to a new folder",
		Long: `Copy a running cluster to a folder that is new or empty: its topics with their records, positions,
SmartModules, schemas, tokens, secrets, connectors and agent types. The copy has every record that
was acknowledged before it began. It is not encrypted, so only you may read the folder.`,
		Example:           "  leat backup create leat-backup",
		ValidArgsFunction: completeFolders(),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.withClient(cmd.Context(), func(ctx context.Context, c *client.Client) error { return a.backUp(ctx, c, args[0]) })
		},
	}
}

func (a *app) backUp(ctx context.Context, c *client.Client, dir string) error {
	progress := a.showProgress("backing up", unknownTotal)
	made, err := backup.Create(ctx, c, dir, progress)
	if progress.stop(); err != nil {
		return err
	}
	a.say("backed up %s to %s", describeBackup(made), dir)
	if warning := made.Warning(); warning != "" {
		a.say("warning: %s", warning)
	}
	return nil
}

func newBackupRestoreCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "restore DIR",
		Short: "Check a backup, and fill a running, empty cluster from it",
		Long: `Check every file of a backup, and then fill a running, empty cluster from it. The cluster serves
nobody until that has finished. If it is interrupted, run it again.`,
		Example:           "  leat backup restore leat-backup",
		ValidArgsFunction: completeFolders(),
		RunE: func(cmd *cobra.Command, args []string) error {
			saved, err := backup.Open(args[0])
			if err != nil {
				return err
			}
			return a.withClient(cmd.Context(), func(ctx context.Context, c *client.Client) error { return a.restore(ctx, c, saved) })
		},
	}
}

func (a *app) restore(ctx context.Context, c *client.Client, saved *backup.Backup) error {
	progress := a.showProgress("checking", saved.Bytes())
	verified, err := saved.Verify(ctx, progress)
	if progress.stop(); err != nil {
		return err
	}
	progress = a.showProgress("restoring", saved.Bytes())
	notes, err := verified.Restore(ctx, c, progress)
	if progress.stop(); err != nil {
		return err
	}
	a.say("restored %s as of %s", describeBackup(saved.Manifest), saved.Began.Format(time.RFC3339))
	for _, note := range notes {
		a.say("note: %s", note)
	}
	return nil
}

func describeBackup(m *backup.Manifest) string {
	return fmt.Sprintf("%s (%s)", english.Plural(m.Topics, "topic", ""), size(m.Bytes()))
}
