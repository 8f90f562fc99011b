package leattest

import (
	"crypto/tls"
	"os"
	"path/filepath"
	"strings"

	"github.com/leatstream/leat/internal/credentials"
)

// Token is an admin's token, or empty without [Secure].
func (c *Cluster) Token() string { return c.nodes.AdminToken }

// TLS trusts the cluster's CA, for an HTTP or gRPC client. It is nil without [Secure].
func (c *Cluster) TLS() *tls.Config { return c.nodes.Roots.Clone() }

// Env is this process's environment, changed so that a child process that runs
// leat or client.Connect finds this cluster, and brings no other's token or CA.
// Assign it to exec.Cmd.Env.
func (c *Cluster) Env() []string {
	caFile := ""
	if c.settings.Secure {
		caFile = filepath.Join(c.credentialsDir(), credentials.CAFile)
	}
	return append(os.Environ(), "LEAT_CLUSTER="+strings.Join(c.Addrs(), ","), "LEAT_TOKEN="+c.Token(), "LEAT_CA_CERT="+caFile)
}

func (c *Cluster) credentialsDir() string { return filepath.Join(c.dir, "credentials") }
