package credentials

import (
	"cmp"
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"time"

	"github.com/google/renameio/v2"
)

// CAKeyFile lies beside CAFile in an authority's folder, and on no node.
const CAKeyFile = "ca.key"

const (
	// NodeLifetime is as long as Apple's systems accept.
	NodeLifetime      = 825 * 24 * time.Hour
	authorityLifetime = 20 * 365 * 24 * time.Hour
	// clockSkew is how far behind the issuer's a node's clock may be.
	clockSkew = time.Hour
)

// An Authority signs a cluster's node certificates.
type Authority struct {
	trusted     []byte // CAFile, in which others may follow its own
	certificate *x509.Certificate
	key         crypto.PrivateKey
}

// CreateAuthority makes a CA in dir, unless one is there.
func CreateAuthority(dir string) (*Authority, error) {
	for _, name := range []string{CAKeyFile, CAFile} {
		if _, err := os.Lstat(filepath.Join(dir, name)); !errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("%s may already hold a CA, which a new one would replace; choose an empty folder", dir)
		}
	}
	template := &x509.Certificate{
		Subject:               pkix.Name{CommonName: "leat CA " + rand.Text()[:8]},
		KeyUsage:              x509.KeyUsageCertSign,
		IsCA:                  true,
		BasicConstraintsValid: true,
		MaxPathLenZero:        true,
	}
	certificate, key, err := sign(template, authorityLifetime, nil)
	if err != nil {
		return nil, err
	}
	if err := write(dir, file{CAKeyFile, key, secret}, file{CAFile, certificate, public}); err != nil {
		return nil, err
	}
	return OpenAuthority(dir)
}

// OpenAuthority reads the CA in dir.
func OpenAuthority(dir string) (*Authority, error) {
	trusted, certificateErr := os.ReadFile(filepath.Join(dir, CAFile))
	key, keyErr := os.ReadFile(filepath.Join(dir, CAKeyFile))
	pair, pairErr := keyPair(trusted, key)
	if err := cmp.Or(keyErr, certificateErr, pairErr); err != nil {
		return nil, fmt.Errorf("cannot read the CA in %s: %w", dir, err)
	}
	return &Authority{trusted, pair.Leaf, pair.PrivateKey}, nil
}

// Trusted is what the cluster's nodes and clients trust, in PEM.
func (a *Authority) Trusted() string { return string(a.trusted) }

// Issue writes a node's folder, with a new key and a certificate for these host names
// and IP addresses. A node that reloads halfway keeps its former pair until both are new.
func (a *Authority) Issue(dir string, hosts []string, lifetime time.Duration) error {
	template := &x509.Certificate{
		Subject:     pkix.Name{OrganizationalUnit: []string{nodeUnit}, CommonName: "leat node"},
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	for _, host := range hosts {
		if ip := net.ParseIP(host); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	certificate, key, err := sign(template, lifetime, a)
	if err != nil {
		return err
	}
	return write(dir, file{CAFile, a.trusted, public}, file{KeyFile, key, secret}, file{CertFile, certificate, public})
}

// sign returns a certificate and its new key, in PEM. With no issuer it signs itself.
func sign(template *x509.Certificate, lifetime time.Duration, issuer *Authority) (certificate, key []byte, err error) {
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, err
	}
	if issuer == nil {
		issuer = &Authority{certificate: template, key: private}
	}
	template.NotBefore = time.Now().Add(-clockSkew)
	template.NotAfter = template.NotBefore.Add(lifetime)
	if certificate, err = x509.CreateCertificate(rand.Reader, template, issuer.certificate, private.Public(), issuer.key); err != nil {
		return nil, nil, err
	}
	key, err = x509.MarshalPKCS8PrivateKey(private)
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), err
}

const secret, public fs.FileMode = 0o600, 0o644

type file struct {
	name string
	text []byte
	mode fs.FileMode
}

func write(dir string, files ...file) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	for _, f := range files {
		if err := renameio.WriteFile(filepath.Join(dir, f.name), f.text, f.mode); err != nil {
			return err
		}
	}
	return nil
}
