package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"math"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/leatstream/leat/internal/config"
	"github.com/leatstream/leat/internal/localcluster"
	"github.com/leatstream/leat/internal/node"
	"github.com/leatstream/leat/storage"
)

const defaultHTTPAddress = "127.0.0.1:9001"

// A server is one run of a node in the foreground.
type server struct {
	*app
	config    node.Config
	ephemeral bool
	claim     string
}

func newServerCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "server",
		Short: "Run a node in the foreground",
		Long: `Run a node in the foreground until SIGTERM or Ctrl-C. When it is ready, it prints
one line of JSON with its "addr" and "http" addresses.

Each flag is also a variable (LEAT_DATA_DIR) and a key of the config file
(data-dir). A flag beats a variable, which beats the file.`,
		Example: `  leat server --data-dir /var/lib/leat
  leat server --ephemeral --listen 127.0.0.1:0 --http 127.0.0.1:0`,
	}
	s := &server{app: a, config: node.Config{Listen: config.DefaultAddress, HTTP: defaultHTTPAddress}}
	flags := cmd.Flags()
	flags.Var(parsed(&s.config.DataDir, parseText), "data-dir", "keep all data in the folder `DIR`")
	flags.BoolVar(&s.ephemeral, "ephemeral", false, "keep all data in a temporary folder, and remove it on exit")
	flags.Var(parsed(&s.config.ID, between[int32](1, math.MaxInt32)), "id", "be node `N` (default the data folder's own, or 1)")
	flags.Var(parsed(&s.config.Listen, parseAddress), "listen", "serve clients at `HOST:PORT`; port 0 picks a free one (default "+config.DefaultAddress+")")
	flags.Var(parsed(&s.config.HTTP, parseAddress), "http", "serve HTTP at `HOST:PORT` (default "+defaultHTTPAddress+")")
	flags.Var(parsed(&s.config.Advertise, parseAddress), "advertise", "tell clients to use `HOST:PORT`, if not the --listen address")
	flags.BoolVar(&s.config.Insecure, "insecure", false, "allow addresses other than loopback, where anyone can read and write")
	flags.BoolVar(&s.config.AcceptJournalLoss, "accept-journal-loss", false, "start on a badly damaged journal, though the latest records may be lost")
	flags.String("config", "", "read settings from this YAML `FILE`")
	flags.StringVar(&s.claim, localcluster.ClaimFlag, "", "")
	flags.Lookup(localcluster.ClaimFlag).Hidden = true

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := cmp.Or(refuseClusterChoice(cmd, "runs a node of its own"), applyServerSettings(cmd)); err != nil {
			return err
		}
		switch {
		case s.ephemeral && s.config.DataDir != "":
			return conflict("data-dir", "ephemeral")
		case !s.ephemeral && s.config.DataDir == "":
			return usageErrorf("a node needs a place for its data; pass --data-dir DIR, or --ephemeral for a temporary one")
		}
		return s.run(cmd.Context())
	}
	return cmd
}

func parseAddress(text string) (string, error) { return text, config.CheckAddress(text) }

func (s *server) run(ctx context.Context) (err error) {
	signal.Ignore(syscall.SIGPIPE) // a node outlives the reader of its log
	if s.claim != "" {
		if err := localcluster.Claim(s.claim); err != nil {
			return err
		}
	}
	if s.ephemeral {
		if s.config.DataDir, err = os.MkdirTemp("", "leat-"); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, os.RemoveAll(s.config.DataDir)) }()
	}
	return s.serve(ctx)
}

func (s *server) serve(ctx context.Context) error {
	log := slog.New(slog.NewTextHandler(s.stderr, nil))
	s.config.Logger = log
	s.config.Engine = newEngine()
	n, err := node.Start(ctx, s.config)
	switch {
	case errors.Is(err, context.Canceled):
		return nil // it was told to stop while it was starting
	case errors.Is(err, syscall.EADDRINUSE):
		return advise(err, "choose another with --listen or --http (port 0 picks a free one)")
	case errors.Is(err, storage.ErrJournalLoss):
		return advise(err, "restore the data folder, or run `leat server --accept-journal-loss --data-dir "+s.config.DataDir+"` once")
	case err != nil:
		return err
	}
	log.Info("ready", "addr", n.Addr(), "http", n.HTTPAddr(), "data_dir", s.config.DataDir, "version", version())
	err = json.NewEncoder(s.stdout).Encode(localcluster.Addresses{Addr: n.Addr(), HTTP: n.HTTPAddr()})
	if err == nil {
		<-ctx.Done()
		log.Info("stopping")
	}
	return errors.Join(err, n.Close())
}
