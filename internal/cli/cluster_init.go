package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/google/renameio/v2"
	"github.com/spf13/cobra"
	"go.yaml.in/yaml/v3"

	"github.com/leatstream/leat/internal/auth"
	"github.com/leatstream/leat/internal/config"
	"github.com/leatstream/leat/internal/credentials"
)

const adminProfileFile = "admin.yaml"

// reservedNames lie beside the hosts' folders.
var reservedNames = []string{credentials.CAKeyFile, credentials.CAFile, adminProfileFile}

// A site is where a node is to listen.
type site struct {
	host credentials.Host
	port string
}

func (s site) address() string { return net.JoinHostPort(s.host.String(), s.port) }

// parseSite reads HOST or HOST:PORT.
func parseSite(text string) (s site, err error) {
	host, port, err := net.SplitHostPort(text)
	if err != nil || host == "" || strings.Contains(port, "/") {
		host, port = text, defaultPort
	}
	if s.host, err = credentials.ParseHost(host); err != nil {
		return s, err
	}
	if slices.Contains(reservedNames, s.host.Folder()) {
		return s, fmt.Errorf("%q is the name of a file among the credentials; use another name for that host", host)
	}
	number, err := between(1, math.MaxUint16)(port)
	if err != nil {
		return s, fmt.Errorf("the port of %q: %w", text, err)
	}
	s.port = strconv.Itoa(number)
	return s, nil
}

func newClusterInitCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Make the credentials for a cluster on several machines",
		Long: `Make a CA, a folder of credentials for each host, and a profile with the first admin token.
It overwrites nothing, contacts no machine, and prints the steps that start the cluster.`,
		Example: `  leat cluster init --hosts a.example.com,b.example.com,c.example.com --out credentials
  leat cluster init --hosts 10.0.0.1:7003,[fd00::2]:7003,10.0.0.3:7003 --also leat.example.com --out credentials`,
	}
	var sites []site
	var also []credentials.Host
	var dir string
	cmd.Flags().Var(listed(&sites, parseSite), "hosts", "the nodes' names or IP addresses, as `HOST[:PORT],...` (default port "+defaultPort+")")
	cmd.Flags().Var(parsed(&dir, parseText), "out", "write to the folder `DIR`")
	cmd.Flags().Var(listed(&also, credentials.ParseCovered), "also", "have every certificate cover these `HOSTS` too, such as a load balancer's name or *.DOMAIN")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := cmp.Or(refuseClusterChoice(cmd, "only writes files"), require(cmd, "hosts", "out")); err != nil {
			return err
		}
		if err := initCredentials(dir, sites, also); err != nil {
			return err
		}
		a.sayHowToStart(dir, sites)
		return nil
	}
	return cmd
}

func initCredentials(dir string, sites []site, also []credentials.Host) error {
	for _, name := range slices.Concat(reservedNames, convert(sites, func(s site) string { return s.host.Folder() })) {
		if _, err := os.Lstat(filepath.Join(dir, name)); err == nil {
			return fmt.Errorf("%s already exists; choose another --out, or add or renew a node with `leat cluster cert`", filepath.Join(dir, name))
		} else if !errors.Is(err, fs.ErrNotExist) {
			return cannotRead(err)
		}
	}
	authority, err := credentials.CreateAuthority(dir)
	if err != nil {
		return err
	}
	token := auth.NewToken()
	for _, s := range sites { // nodes on one host share its folder
		folder := filepath.Join(dir, s.host.Folder())
		if err := authority.Issue(folder, certifiedHosts(s.host, also, nil), credentials.NodeLifetime); err != nil {
			return err
		}
		if err := renameio.WriteFile(filepath.Join(folder, auth.AdminHashFile), []byte(auth.HashToken(token)+"\n"), 0o600); err != nil {
			return err
		}
	}
	profile, err := yaml.Marshal(config.Profile{Addresses: convert(sites, site.address), CA: authority.Trusted(), Token: token})
	if err != nil {
		return err
	}
	return renameio.WriteFile(filepath.Join(dir, adminProfileFile), profile, 0o600)
}

func (a *app) sayHowToStart(dir string, sites []site) {
	a.say("wrote a CA, the nodes' credentials and an admin profile to %s; keep %s and %s secret, and off the nodes", dir, credentials.CAKeyFile, adminProfileFile)
	a.say("\n1. Copy each host's folder to it:")
	servers, others := make([]string, len(sites)), map[credentials.Host]int{}
	for i, s := range sites {
		servers[i] = "leat server --credentials leat-credentials --data-dir leat-data"
		if others[s.host] == 0 {
			a.say("     %s", copyCommand(dir, s.host))
		} else { // it needs a folder and an HTTP port of its own
			servers[i] += "-" + s.port + " --http :0"
		}
		others[s.host]++
		if s.port != defaultPort {
			servers[i] += " --listen :" + s.port
		}
		if len(sites) > 1 {
			servers[i] += " --peers " + shellWord(strings.Join(convert(sites, site.address), ","))
		}
	}
	if len(slices.Compact(slices.Clone(servers))) == 1 {
		a.say("2. On each host, run:\n     %s", servers[0])
	} else {
		a.say("2. Start the nodes:")
		for i, s := range sites {
			a.say("     %s   # on %s", servers[i], s.host)
		}
	}
	a.say("3. Here, run:\n     leat profile add production --from %s\n     leat cluster status", shellWord(filepath.Join(dir, adminProfileFile)))
}

// copyCommand gives a host its first credentials.
func copyCommand(dir string, host credentials.Host) string {
	return "scp -rp " + shellWord(filepath.Join(dir, host.Folder())) + " " + remoteFolder(host)
}

func remoteFolder(host credentials.Host) string {
	return shellWord(net.JoinHostPort(host.String(), "leat-credentials"))
}
