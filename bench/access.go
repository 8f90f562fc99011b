package main

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"os"
	"path/filepath"

	"github.com/leatstream/leat/internal/auth"
	"github.com/leatstream/leat/internal/credentials"
)

// An access is what nodes and their clients need of each other. The zero one is for open nodes.
type access struct {
	credentials string // the folder that the nodes share
	tls         *tls.Config
	token       string
}

// issueCredentials makes what `leat cluster init` would for one host.
func issueCredentials(dir string) (a access, err error) {
	if dir, err = filepath.Abs(dir); err != nil {
		return a, err
	}
	authority, err := credentials.CreateAuthority(filepath.Join(dir, "ca"))
	if err != nil {
		return a, err
	}
	a = access{credentials: filepath.Join(dir, "credentials"), tls: &tls.Config{RootCAs: x509.NewCertPool()}, token: auth.NewToken()}
	a.tls.RootCAs.AppendCertsFromPEM([]byte(authority.Trusted()))
	return a, errors.Join(
		authority.Issue(a.credentials, []string{"127.0.0.1"}, credentials.NodeLifetime),
		os.WriteFile(filepath.Join(a.credentials, auth.AdminHashFile), []byte(auth.HashToken(a.token)), 0o600),
	)
}
