package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/leatstream/leat/internal/config"
	"github.com/leatstream/leat/internal/credentials"
)

func newClusterCertCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "cert",
		Short: "Make the credentials for a new node, or renew a node's",
		Long: `Sign a new key and certificate for a host with the CA that "leat cluster init" made.
A renewal keeps the names of the former certificate. A running node takes up the
new files within seconds of their being copied to it.`,
		Example: "  leat cluster cert --host d.example.com --dir credentials",
	}
	var node site
	var also []credentials.Host
	dir := "."
	cmd.Flags().Var(parsed(&node, parseSite), "host", "the node's name or IP address, `HOST`")
	cmd.Flags().Var(parsed(&dir, parseText), "dir", "the folder `DIR` that holds the CA (default the current one)")
	cmd.Flags().Var(listed(&also, credentials.ParseCovered), "also", "have the certificate cover these `HOSTS` too")
	addFlagAliases(cmd, map[string]string{"out": "dir"})
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := cmp.Or(refuseClusterChoice(cmd, "only writes files"), require(cmd, "host")); err != nil {
			return err
		}
		return a.certify(dir, node.host, also)
	}
	return cmd
}

func (a *app) certify(dir string, host credentials.Host, also []credentials.Host) error {
	authority, err := credentials.OpenAuthority(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("there is no CA in %q; name the --out of `leat cluster init` with --dir", dir)
	} else if err != nil {
		return err
	}
	folder := filepath.Join(dir, host.Folder())
	former, err := formerHosts(filepath.Join(folder, credentials.CertFile))
	if err != nil {
		return err
	}
	hosts := certifiedHosts(host, also, former)
	if err := authority.Issue(folder, hosts, credentials.NodeLifetime); err != nil {
		return err
	}
	issued, err := credentials.Open(folder)
	if err != nil {
		return err
	}
	done, next := "renewed", "Copy it to the node, which needs no restart:\n  scp -p "+shellWord(folder)+"/tls.* "+remoteFolder(host)+"/"
	if former == nil {
		done, next = "wrote", "Copy it to the new node, and start that with --credentials leat-credentials and --join:\n  "+copyCommand(dir, host)
	}
	a.say("%s %s, for %s, until %s", done, folder, strings.Join(hosts, ", "), issued.FirstToExpire().NotAfter.Format(time.DateOnly))
	a.say("%s", next)
	return nil
}

// formerHosts returns nil if there is no certificate yet.
func formerHosts(path string) ([]string, error) {
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, cannotRead(err)
	}
	certificates, err := config.ParseCertificates(text)
	if err != nil {
		return nil, fmt.Errorf("cannot keep the names in %s: %w; delete it to start afresh", path, err)
	}
	return config.HostsOf(certificates[0]), nil
}

// certifiedHosts include loopback, for probes and tunnels.
func certifiedHosts(host credentials.Host, also []credentials.Host, former []string) (hosts []string) {
	for _, name := range slices.Concat([]string{host.String()}, former, convert(also, credentials.Host.String), []string{"localhost", "127.0.0.1", "::1"}) {
		if !slices.Contains(hosts, name) {
			hosts = append(hosts, name)
		}
	}
	return hosts
}
