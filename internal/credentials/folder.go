// Package credentials makes and reads the certificates by which nodes are known.
//
// A node is whoever holds a certificate that the cluster's CA has signed for the
// organizational unit "leat-node". The unit keeps a CA that also signs other things
// from making nodes of them all.
package credentials

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/leatstream/leat/internal/config"
)

// The files of a node's folder have the names that Kubernetes gives them.
const (
	CAFile   = "ca.crt"
	CertFile = "tls.crt"
	KeyFile  = "tls.key"
)

const nodeUnit = "leat-node"

// A Folder is a node's credentials. Its TLS configs follow each Reload.
type Folder struct {
	dir     string
	current atomic.Pointer[contents]
}

type contents struct {
	files       [3]string // as read: the CA, the certificate and the key
	authorities *x509.CertPool
	certificate tls.Certificate
	first       *x509.Certificate // to expire, between the node's and its CA's
}

// Open reads a node's folder, and checks that other nodes would accept it.
func Open(dir string) (*Folder, error) {
	f := &Folder{dir: dir}
	if _, err := f.Reload(); err != nil {
		return nil, err
	}
	return f, nil
}

// Dir is where the folder is.
func (f *Folder) Dir() string { return f.dir }

// Certificate is the node's own.
func (f *Folder) Certificate() *x509.Certificate { return f.current.Load().certificate.Leaf }

// FirstToExpire is the certificate, from the node's up to its CA's, that ends soonest.
func (f *Folder) FirstToExpire() *x509.Certificate { return f.current.Load().first }

// Reload takes up files that have changed. After an error the former ones stay in use.
func (f *Folder) Reload() (changed bool, err error) {
	var next contents
	for i, name := range []string{CAFile, CertFile, KeyFile} {
		text, err := os.ReadFile(filepath.Join(f.dir, name))
		if err != nil {
			return false, fmt.Errorf("cannot read the node's credentials: %w", err)
		}
		next.files[i] = string(text)
	}
	if former := f.current.Load(); former != nil && former.files == next.files {
		return false, nil
	}
	if err := next.parse(); err != nil {
		return false, fmt.Errorf("the credentials in %s cannot be used: %w", f.dir, err)
	}
	f.current.Store(&next)
	return true, nil
}

func (c *contents) parse() (err error) {
	if c.authorities, err = config.ParseAuthorities([]byte(c.files[0])); err != nil {
		return fmt.Errorf("%s: %w", CAFile, err)
	}
	presented, err := config.ParseCertificates([]byte(c.files[1]))
	if err != nil {
		return fmt.Errorf("%s: %w", CertFile, err)
	}
	if strings.Contains(c.files[2], "ENCRYPTED") {
		return fmt.Errorf("%s has a passphrase; remove that with `openssl pkey`", KeyFile)
	}
	if c.certificate, err = keyPair([]byte(c.files[1]), []byte(c.files[2])); err != nil {
		return fmt.Errorf("%s is not the key of the first certificate in %s: %w", KeyFile, CertFile, err)
	}
	for _, usage := range []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth} {
		chain, err := c.verifyNode(presented, usage)
		if err != nil {
			return explain(err)
		}
		c.first = slices.MinFunc(chain, func(a, b *x509.Certificate) int { return a.NotAfter.Compare(b.NotAfter) })
	}
	return nil
}

func keyPair(certificate, key []byte) (tls.Certificate, error) {
	return tls.X509KeyPair(config.CleanPEM(certificate), config.CleanPEM(key))
}

// explain says why a node's own certificate does not verify. It leaves out the present
// time, so that the same trouble has the same words.
func explain(err error) error {
	if _, ok := errors.AsType[x509.UnknownAuthorityError](err); ok {
		return fmt.Errorf("%s is not signed by a CA in %s; if intermediates stand between them, append those to %s", CertFile, CAFile, CertFile)
	}
	switch invalid, ok := errors.AsType[x509.CertificateInvalidError](err); {
	case ok && invalid.Reason == x509.IncompatibleUsage:
		return fmt.Errorf("%s must allow both server and client authentication, as nodes both take and make connections", CertFile)
	case ok && invalid.Reason == x509.Expired && time.Now().Before(invalid.Cert.NotBefore):
		return fmt.Errorf("the certificate of %q is not valid until %s; check this machine's clock", invalid.Cert.Subject, invalid.Cert.NotBefore.Format(time.RFC3339))
	case ok && invalid.Reason == x509.Expired:
		return fmt.Errorf("the certificate of %q expired at %s; renew it", invalid.Cert.Subject, invalid.Cert.NotAfter.Format(time.RFC3339))
	}
	return fmt.Errorf("%s: %w", CertFile, err)
}

// verifyNode returns the chain from a node's certificate up to one of the authorities.
func (c *contents) verifyNode(presented []*x509.Certificate, usage x509.ExtKeyUsage) ([]*x509.Certificate, error) {
	chains, err := presented[0].Verify(x509.VerifyOptions{
		Roots: c.authorities, Intermediates: config.NewCertPool(presented[1:]), KeyUsages: []x509.ExtKeyUsage{usage},
	})
	if err != nil {
		return nil, err
	}
	if !ofNode(presented[0]) {
		return nil, fmt.Errorf("a node's certificate needs OU=%s in its subject, which is %q", nodeUnit, presented[0].Subject)
	}
	return chains[0], nil
}

func ofNode(certificate *x509.Certificate) bool {
	return slices.Contains(certificate.Subject.OrganizationalUnit, nodeUnit)
}
