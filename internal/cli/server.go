package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"math"
	"net"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/leatstream/leat/internal/avro/schemas"
	"github.com/leatstream/leat/internal/config"
	"github.com/leatstream/leat/internal/connector"
	"github.com/leatstream/leat/internal/localcluster"
	"github.com/leatstream/leat/internal/node"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/storage"
)

const (
	defaultPort        = "9003"
	defaultHTTPPort    = "9001"
	defaultHTTPAddress = "127.0.0.1:" + defaultHTTPPort
)

// leastBudget still lets a few batches be under way at once.
const leastBudget = 8 << 20

// A server is one run of a node in the foreground.
type server struct {
	*app
	config    node.Config
	logs      logSettings
	folders   connector.Folders
	ephemeral bool
	fixture   bool
	claim     string
}

func newServerCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "server",
		Short: "Run a node in the foreground",
		Long: `Run a node in the foreground until SIGTERM or Ctrl-C. When it is ready, it prints
one line of JSON with its "addr" and "http" addresses. A node of a larger cluster
is ready once most of the controllers are up. It hands over what it leads before it exits.

Each flag is also a variable (LEAT_DATA_DIR) and a key of the config file
(data-dir). A flag beats a variable, which beats the file.`,
		Example: `  leat server --data-dir /var/lib/leat
  leat server --data-dir /var/lib/leat --credentials /etc/leat --peers a:9003,b:9003,c:9003
  leat server --data-dir n1 --listen 127.0.0.1:9003 --peers 127.0.0.1:9003,127.0.0.1:9004,127.0.0.1:9005
  leat server --data-dir n4 --listen 127.0.0.1:9006 --http 127.0.0.1:0 --roles spu --join 127.0.0.1:9003
  leat server --ephemeral --fixture`,
	}
	s := &server{app: a}
	flags := cmd.Flags()
	flags.Var(parsed(&s.config.DataDir, parseText), "data-dir", "keep all data in the folder `DIR`")
	flags.BoolVar(&s.ephemeral, "ephemeral", false, "keep all data in a temporary folder, and remove it on exit")
	flags.BoolVar(&s.fixture, fixtureFlag, false, "with --ephemeral, be a test's node: take free ports, ignore LEAT_ variables, and stop when standard input closes")
	flags.Var(parsed(&s.config.ID, between[int32](1, math.MaxInt32)), "id", "be node `N` (default the data folder's own, or one that is free)")
	flags.Var(listed(&s.config.Roles, parseRole), "roles", "play these `ROLES`: sc (a controller), spu (it holds partitions) or sc,spu (default the data folder's own, or both)")
	flags.Var(parsed(&s.config.Listen, config.ParseAddress), "listen", "serve clients at `HOST:PORT`; port 0 picks a free one (default "+config.DefaultAddress+", or :"+defaultPort+" with --credentials)")
	flags.Var(parsed(&s.config.HTTP, config.ParseAddress), "http", "serve HTTP at `HOST:PORT` (default "+defaultHTTPAddress+", or with --credentials port "+defaultHTTPPort+" of the --listen host)")
	flags.Var(parsed(&s.config.Advertise, config.ParseAddress), "advertise", "tell clients to use `HOST:PORT`, if not the --listen address")
	flags.Var(listed(&s.config.Peers, config.ParseAddress), "peers", "form a cluster with the controllers at `HOST:PORT,...`, the same list on every node")
	flags.Var(parsed(&s.config.Join, config.ParseAddress), "join", "join the running cluster that has a node at `HOST:PORT`")
	flags.Var(parsed(&s.config.Credentials, parseText), "credentials", "speak only TLS, and ask for tokens, with the ca.crt, tls.crt and tls.key in `DIR`")
	flags.BoolVar(&s.config.Insecure, "insecure", false, "allow addresses other than loopback, where anyone can read and write")
	addOriginFlag(cmd, &s.config.AllowedOrigins)
	flags.BoolVar(&s.config.AcceptJournalLoss, "accept-journal-loss", false, "start on a badly damaged journal, though the latest records may be lost")
	flags.Var(listSetter{setter(s.allowRegistries)}, "schema-registry", "let chains use the outside schema registry at `URL`, which may have USER:PASSWORD@; may be repeated")
	addFolderFlags(cmd, &s.folders)
	s.logs.addFlags(cmd)
	flags.Var(parsed(&s.config.Limits.Connections, between(1, math.MaxInt32)), "max-connections", "take `N` connections of clients (default 10000, or what the limit on open files allows)")
	flags.Var(parsed(&s.config.Limits.Memory, parseBudget), "memory-budget", "hold about `SIZE` of requests, as much of replies, and as much for each again in services (default 256MiB)")
	flags.String("config", "", "read settings from this YAML `FILE`")
	flags.StringVar(&s.claim, localcluster.ClaimFlag, "", "")
	flags.Lookup(localcluster.ClaimFlag).Hidden = true

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if s.fixture {
			if err := s.becomeFixture(cmd); err != nil {
				return err
			}
		}
		if err := cmp.Or(refuseClusterChoice(cmd, "runs a node of its own"), applyServerSettings(cmd)); err != nil {
			return err
		}
		switch {
		case s.ephemeral && s.config.DataDir != "":
			return conflict("data-dir", "ephemeral")
		case s.config.Peers != nil && s.config.Join != "":
			return conflict("peers", "join")
		case s.config.Insecure && s.config.Credentials != "":
			return conflict("credentials", "insecure")
		case !s.ephemeral && s.config.DataDir == "":
			return usageErrorf("a node needs a place for its data; pass --data-dir DIR, or --ephemeral for a temporary one")
		}
		s.defaultPorts()
		return s.run(cmd.Context())
	}
	return cmd
}

func (s *server) allowRegistries(list string) error {
	s.config.Registries = cmp.Or(s.config.Registries, new(schemas.Outside))
	_, err := config.ParseList(list, func(url string) (string, error) { return url, s.config.Registries.Allow(url) })
	return err
}

// defaultPorts opens a node to other machines only if it has credentials.
func (s *server) defaultPorts() {
	c := &s.config
	if c.Credentials == "" {
		c.Listen, c.HTTP = cmp.Or(c.Listen, config.DefaultAddress), cmp.Or(c.HTTP, defaultHTTPAddress)
		return
	}
	c.Listen = cmp.Or(c.Listen, ":"+defaultPort)
	host, _, _ := net.SplitHostPort(c.Listen) // the flag has checked it
	c.HTTP = cmp.Or(c.HTTP, net.JoinHostPort(host, defaultHTTPPort))
}

func parseBudget(text string) (int64, error) {
	bytes, err := config.ParseSize(text)
	if err == nil && bytes < leastBudget {
		err = errors.New("it must be at least " + size(leastBudget))
	}
	return bytes, err
}

func parseRole(text string) (leatv1.Role, error) {
	name, err := oneOf("sc", "spu")(text)
	return leatv1.Role(leatv1.Role_value["ROLE_"+strings.ToUpper(name)]), err
}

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
	if err := s.folders.Check(s.config.DataDir, s.config.Credentials); err != nil {
		return err
	}
	if s.fixture {
		ctx = untilClosed(ctx, s.stdin)
	}
	return s.serve(ctx)
}

func (s *server) serve(ctx context.Context) error {
	log := s.logs.install(s.stderr)
	s.config.Logger = log
	s.config.Engine = newEngineIn(s.config.DataDir)
	s.config.Services = services(s.folders)
	n, err := node.Start(ctx, s.config)
	switch {
	case err != nil && errors.Is(context.Cause(ctx), errInputClosed):
		return advise(errInputClosed, "give a node with --fixture a pipe that stays open")
	case err != nil && ctx.Err() != nil:
		return nil // it was told to stop while it was starting
	case errors.Is(err, syscall.EADDRINUSE):
		return advise(err, "choose another with --listen or --http (port 0 picks a free one)")
	case errors.Is(err, storage.ErrJournalLoss):
		return advise(err, "restore the data folder, or run `leat server --accept-journal-loss --data-dir "+s.config.DataDir+"` once")
	case err != nil:
		return err
	}
	log.Info("ready", "id", n.ID(), "addr", n.Addr(), "http", n.HTTPAddr(), "data_dir", s.config.DataDir, "version", versionLine())
	err = json.NewEncoder(s.stdout).Encode(localcluster.Addresses{Addr: n.Addr(), HTTP: n.HTTPAddr()})
	if s.claim != "" {
		err = nil // a local node outlives the command that started it, even one that was killed
	}
	if err == nil {
		select {
		case <-ctx.Done():
		case <-n.Done():
			err = n.Err()
		}
		log.Info("stopping", "because", cmp.Or(err, context.Cause(ctx)))
	}
	return errors.Join(err, n.Close())
}
