package testcluster

import (
	"crypto/tls"
	"errors"
	"os"
	"path/filepath"
	"strconv"

	"google.golang.org/grpc"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/auth"
	"github.com/leatstream/leat/internal/config"
	"github.com/leatstream/leat/internal/credentials"
	"github.com/leatstream/leat/internal/wire"
)

// Secure gives the members credentials, kept under dir, and has Connect use the first
// admin token. It comes before Start.
func (c *Cluster) Secure(dir string) (err error) {
	if c.Authority, err = credentials.CreateAuthority(dir); err != nil {
		return err
	}
	c.AdminToken = auth.NewToken()
	for _, m := range c.Members {
		m.Config.Credentials = filepath.Join(dir, strconv.Itoa(int(m.Config.ID)))
		if err := c.Authority.Issue(m.Config.Credentials, []string{"127.0.0.1", "localhost"}, credentials.NodeLifetime); err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(m.Config.Credentials, auth.AdminHashFile), []byte(auth.HashToken(c.AdminToken)+"\n"), 0o600); err != nil {
			return err
		}
	}
	trusted, readErr := os.ReadFile(filepath.Join(dir, credentials.CAFile))
	roots, parseErr := config.ParseAuthorities(trusted)
	first, openErr := credentials.Open(c.Members[0].Config.Credentials)
	if err := errors.Join(readErr, parseErr, openErr, c.Observer.Close()); err != nil {
		return err
	}
	c.Roots = &tls.Config{RootCAs: roots}
	c.access = []client.Option{client.TLS(c.Roots), client.Token(c.AdminToken)}
	c.Observer, err = NewObserver(c.Addrs(), c.Network.NewHost().Dial, grpc.WithTransportCredentials(wire.Transport(first.AsNode())))
	return err
}
